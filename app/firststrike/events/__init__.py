"""What an event is, and how one that was sent becomes one that can be stored."""

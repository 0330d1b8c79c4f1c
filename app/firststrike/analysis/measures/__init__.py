"""What each measure is, and how it is taken."""

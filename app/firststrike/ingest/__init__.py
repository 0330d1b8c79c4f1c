"""Taking events into a study, from requests and from files."""

"""Pure functions from a study's events to its measures. Nothing here knows the web or the database."""

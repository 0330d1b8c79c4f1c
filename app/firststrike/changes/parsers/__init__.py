"""Runs the user's parsers, for a replay or a hosted study."""

"""Reads files and frames as events, and says what storing them would do."""

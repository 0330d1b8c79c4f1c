"""Reads events from tables as people save them: CSV, TSV and xlsx."""

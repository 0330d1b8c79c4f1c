"""Reads what a survey tool exports. `responses.py` is the way in."""

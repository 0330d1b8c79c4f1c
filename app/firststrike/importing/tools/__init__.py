"""Reads other tools' logs and results."""

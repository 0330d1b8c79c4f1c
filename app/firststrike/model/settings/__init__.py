"""A study's settings and design."""

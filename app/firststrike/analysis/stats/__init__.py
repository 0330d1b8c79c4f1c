"""Intervals and tests on arrays of sums. Nothing here knows what a parser is."""

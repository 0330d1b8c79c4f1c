"""Findings, doubts and numbers, in plain words."""

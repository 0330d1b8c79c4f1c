"""Turns the records of any table into events."""

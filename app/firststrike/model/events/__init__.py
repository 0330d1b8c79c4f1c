"""The fields of an event, and the one check that every event passes."""

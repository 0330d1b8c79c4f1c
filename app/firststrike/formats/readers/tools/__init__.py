"""Reads the logs of other tools. docs/other-tools.md gives the mappings."""

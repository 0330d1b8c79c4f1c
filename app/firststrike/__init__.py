"""A self-hosted dashboard for user studies of embedded parsers."""

__version__ = "0.1.0"

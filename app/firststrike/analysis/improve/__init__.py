"""Where the parser fails, what to label, and whether it is good enough."""

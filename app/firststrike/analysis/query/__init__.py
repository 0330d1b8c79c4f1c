"""Which rows a figure is over, and in which groups."""

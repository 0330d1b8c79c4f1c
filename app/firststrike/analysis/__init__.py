"""Every figure, as a pure function of a log and a query."""

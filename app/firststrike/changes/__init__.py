"""Everything that changes a study, whether a route, a page or a command asks for it."""

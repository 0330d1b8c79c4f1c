"""A study's events as columns, with everything that follows from them."""

"""A hosted study: the participants' page, and the route that runs its parsers."""

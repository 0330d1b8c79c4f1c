"""Reading a study: what the API, the pages and the commands all share."""

"""Runs logged inputs through a user's parser. Only the command line imports this; the server never does."""

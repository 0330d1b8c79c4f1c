"""PARSEVAL: scoring trees by their brackets. One core serves evalb, parseval and studies."""

"""Reads what goes beside the interactions: tasks, labels, a repertoire, or a whole bundle."""

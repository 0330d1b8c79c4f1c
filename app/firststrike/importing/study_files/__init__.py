"""Reads what goes beside the interactions: answers, tasks, labels, a repertoire, or a whole bundle."""

"""The columns that are worked out: outcomes, negotiations, right answers and scores."""

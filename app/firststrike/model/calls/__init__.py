"""Tool calls: how they are found in a model's reply, stored as one answer, and matched against the right ones."""

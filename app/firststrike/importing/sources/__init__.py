"""Opens a file and gives its records, whatever they mean."""

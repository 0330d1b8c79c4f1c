"""What is stored, and what makes it valid."""

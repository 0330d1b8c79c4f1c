"""Tables, and each medium that they are written in."""

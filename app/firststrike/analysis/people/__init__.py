"""Who was assigned what, how far they came, and who counts."""

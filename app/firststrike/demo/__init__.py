"""A small tutor for help-desk trainees, its two parsers, and a simulated study of them."""

"""One group against another, and the verdict."""

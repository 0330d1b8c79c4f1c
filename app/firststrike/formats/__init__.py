"""Files and request bodies, in and out."""

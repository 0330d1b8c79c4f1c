"""From a file to checked events. `run.py` is the way in, and `catalog.py` lists the formats."""

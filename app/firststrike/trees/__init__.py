"""PARSEVAL, sentence by sentence. `firststrike.parseval` is its public name."""

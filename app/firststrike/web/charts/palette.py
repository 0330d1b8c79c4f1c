"""One color and marker for each condition, the same on every chart."""

from collections.abc import Sequence

# Okabe and Ito's colorblind-safe set, with their yellow and black darkened and lightened to show on both themes.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#A89A12", "#7F8590")
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "triangle-down", "pentagon", "cross")


class Palette:
    def __init__(self, names: Sequence[str | None]) -> None:
        """`names` in order of first arrival, so that a new condition recolors no old one."""
        self._places = {name: place for place, name in enumerate(names)}

    def place(self, name: str | None) -> int:
        return self._places.setdefault(name, len(self._places))

    def color(self, name: str | None) -> str:
        return COLORS[self.place(name) % len(COLORS)]

    def symbol(self, name: str | None) -> str:
        return SYMBOLS[self.place(name) % len(SYMBOLS)]

    def tint(self, name: str | None, opacity: float) -> str:
        red, green, blue = bytes.fromhex(self.color(name)[1:])
        return f"rgba({red},{green},{blue},{opacity})"

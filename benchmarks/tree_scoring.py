"""Whole-process time to score 50,000 pairs of trees, beside NLTK merely reading them."""

import random
import subprocess
import sys
import time
from pathlib import Path

PAIRS = 50_000
_PHRASES = ("NP", "NP", "NP-SBJ", "VP", "PP", "S", "ADJP", "SBAR")
_TAGS = ("NN", "NNS", "DT", "JJ", "IN", "VBD", "RB", "NNP", "CC", ",")
_NLTK = "import sys, nltk\nfor name in sys.argv[1:]:\n for line in open(name): nltk.Tree.fromstring(line)"
COMMAND = str(Path(sys.executable).with_name("firststrike"))


def _pair(rng: random.Random, words: int) -> tuple[str, str]:
    """A simulated gold tree over a Zipf-like vocabulary, and a parse that gets some brackets wrong."""
    if words == 1:
        leaf = f"({rng.choice(_TAGS)} w{int(rng.paretovariate(0.35)) % 30_000})"
        return leaf, leaf
    left = rng.choice([1, rng.randint(1, words - 1)])
    gold, test = (" ".join(side) for side in zip(_pair(rng, left), _pair(rng, words - left), strict=True))
    label, luck = rng.choice(_PHRASES), rng.random()
    if luck < 0.2:
        return gold, test if luck > 0.03 else f"({label} {test})"
    return f"({label} {gold})", test if luck < 0.25 else f"({label if luck > 0.3 else 'X'} {test})"


def _seconds(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure(folder: Path) -> dict[str, float]:
    rng, gold, test = random.Random(1), folder / "gold.mrg", folder / "test.mrg"
    pairs = [_pair(rng, rng.randint(4, 44)) for _ in range(PAIRS)]
    for path, side in ((gold, 0), (test, 1)):
        path.write_text("".join(f"(TOP (S {pair[side]} (. .)))\n" for pair in pairs))
    (folder / "collins.prm").write_text(
        "DELETE_LABEL TOP\nDELETE_LABEL ,\nDELETE_LABEL .\nEQ_LABEL ADVP PRT\n"
    )
    return {
        "nltk": _seconds(sys.executable, "-c", _NLTK, gold, test),
        "evalb": _seconds(COMMAND, "evalb", "-p", folder / "collins.prm", gold, test),
        "parseval": _seconds(COMMAND, "parseval", gold, test),
    }

"""How far labelers agree. Each set of ids is one nominal category, and "can't judge" is a missing value."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

from firststrike.evaluation.labels import Label, standing


def cohen_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen (1960). None if both always chose one and the same category."""
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    agreed, by_chance = (
        sum(a == b for a, b in pairs) * len(pairs),
        sum(n * second[c] for c, n in first.items()),
    )
    return (agreed - by_chance) / (len(pairs) ** 2 - by_chance) if by_chance < len(pairs) ** 2 else None


def krippendorff_alpha(units: Iterable[Sequence[Hashable]]) -> float | None:
    """For nominal data, over the units with at least two values."""
    totals: Counter[Hashable] = Counter()
    observed = 0.0
    for values in (unit for unit in units if len(unit) > 1):
        counts = Counter(values)
        totals += counts
        observed += (len(values) ** 2 - sum(n * n for n in counts.values())) / (len(values) - 1)
    expected = totals.total() ** 2 - sum(n * n for n in totals.values())
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def independent_choices(labels: Iterable[Label]) -> dict[str, dict[str, Hashable]]:
    """Adjudications are left out, since they are made in sight of the others' labels."""
    current = standing(label for label in labels if label.role == "labeler")
    return {
        key: {x.labeler: x.oracle for x in found if x.status == "labeled"} for key, found in current.items()
    }


def agreement(choices: Mapping[str, Mapping[str, Hashable]]) -> dict[str, Any]:
    shared: dict[tuple[str, str], list[tuple[Hashable, Hashable]]] = {}
    for chosen in choices.values():
        for first, second in combinations(sorted(chosen), 2):
            shared.setdefault((first, second), []).append((chosen[first], chosen[second]))
    return {
        "labelers": dict(sorted(Counter(name for chosen in choices.values() for name in chosen).items())),
        "shared": sum(len(chosen) > 1 for chosen in choices.values()),
        "alpha": krippendorff_alpha([list(chosen.values()) for chosen in choices.values()]),
        "pairs": [
            {
                "labelers": list(names),
                "shared": len(pairs),
                "agreed": sum(a == b for a, b in pairs),
                "kappa": cohen_kappa(pairs),
            }
            for names, pairs in sorted(shared.items())
        ],
    }

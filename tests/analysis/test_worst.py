import random

import pytest
from pytest import approx
from scipy import stats

from firststrike.analysis.improve.worst import worst_slices
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.stats.anytime import FINAL
from tests.support.logs import said, select


def simulated(seed, *, penalty=0):
    """20 people of differing skill. Their device is their values, and three keys vary from one text to the next."""
    rng, events = random.Random(seed), []
    for person in range(20):
        skill = rng.betavariate(6, 3)
        for _ in range(15):
            metadata = {key: rng.choice("abcde") for key in ("x", "y", "z")} | {"device": person % 2}
            is_hit = rng.random() < skill - penalty * (metadata["y"] == "c")
            events.append(said(f"p{person}", outcome="accept" if is_hit else "give_up", metadata=metadata))
    return worst_slices(select(events), ratio("first_strike"), FINAL)


def test_a_planted_weakness_comes_first():
    first = simulated(1, penalty=0.45).gaps[0]
    assert (first.field.name, first.slice, first.verdict.is_clear) == ("metadata.y", "c", True)


@pytest.mark.simulation
def test_false_alarms_of_worst_slices_stay_under_5_percent_of_studies():
    studies = [simulated(seed) for seed in range(100)]
    alarms = sum(any(gap.verdict.is_clear for gap in worst.gaps) for worst in studies)
    uncorrected = sum(any(gap.verdict.p_alone < 0.05 for gap in worst.gaps) for worst in studies)
    print(alarms, uncorrected, studies[0].tested)
    assert alarms <= 5 < uncorrected


def test_for_a_measure_that_is_better_low_the_slow_slice_is_listed_with_scipys_paired_test():
    waits = {"de": [300, 420, 290, 510, 330, 900], "en": [100, 110, 180, 120, 90, 140]}
    events = [
        said(f"p{n}", latency_ms=wait, metadata={"language": language})
        for language, values in waits.items()
        for n, wait in enumerate(values * 2)
    ] * 20
    (gap,) = worst_slices(select(events), ratio("latency_mean"), FINAL).gaps
    assert (gap.slice, gap.verdict.p_alone) == (
        "de",
        approx(stats.ttest_rel(waits["de"] * 2, waits["en"] * 2).pvalue),
    )


def test_a_slice_of_fewer_than_five_people_is_not_tested():
    events = [
        said(f"p{n}", outcome="give_up" if n < 4 else "accept", metadata={"x": n < 4}) for n in range(20)
    ]
    assert worst_slices(select(events), ratio("first_strike"), FINAL).tested == 0

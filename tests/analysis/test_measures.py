import pytest
from pytest import approx

from firststrike.analysis.measures.estimate import estimate
from tests.support import reference
from tests.support.logs import analysis_of, messy_log, negotiation, rows_of, said, select, values_of


def test_fitzgerald_tables_5_9_and_5_10_parser():
    # 391 negotiations, 322 at once (270 at rank 1), 500 attempts: 322 + 29 × 2 + 40 × 3.
    lengths = [(1, 1)] * 270 + [(1, 2)] * 52 + [(2, 1)] * 29 + [(3, 1)] * 40
    found = values_of(
        [event for length, rank in lengths for event in negotiation(length, accepted_rank=rank)]
    )
    assert round(found["first_strike"], 3) == 0.824
    assert round(found["first_strike_strict"], 3) == 0.691
    assert round(found["path_length"], 2) == 1.28


def test_fitzgerald_tables_5_9_and_5_10_menus():
    # 260 negotiations, 179 at once, 455 attempts: 179 + 48 × 3 + 33 × 4.
    found = values_of([event for length in [1] * 179 + [3] * 48 + [4] * 33 for event in negotiation(length)])
    assert round(found["first_strike"], 3) == 0.688
    assert found["path_length"] == 1.75


def test_fitzgerald_table_6_2_basic():
    oracles = [["a"]] * 274 + [["g"]] * (407 - 274) + [["h"]] * (455 - 407) + [[]] * (492 - 455)
    found = values_of([said(candidates=list("abcdefgh"), oracle=oracle) for oracle in oracles])
    keys = ("accuracy", "n_best_accuracy", "perfect_recall", "top_n_recall")
    assert [round(100 * found[key], 2) for key in keys] == [55.69, 82.72, 60.22, 89.45]


@pytest.mark.parametrize("seed", range(24))
def test_every_measure_agrees_with_the_plain_reference(seed):
    events = messy_log(seed)
    settings = {
        "oracle": ("accepted", "labels", "auto", "auto")[seed % 4],
        "no_outcome": ("reject", "accept", "unknown")[seed % 3],
        "top_n": (7, 2)[seed // 12],
        "f_beta": (1, 2, 0.5)[seed // 8],
        "idle_timeout_s": 1800,
    }
    sample = select(events, **settings)
    whole = reference.measure(events, **settings)
    assert {row.metric: row.value for row in estimate(sample) if row.metric in whole} == approx(whole)
    rows = estimate(sample, by=["condition"])
    for name in ("x", "y", "mute", None):
        expected = reference.measure(
            events, lambda event, name=name: event.get("condition") == name, **settings
        )
        found = {
            row.metric: row.value for row in rows if row.group == {"condition": name} and row.metric in whole
        }
        assert found == approx(expected)


# The rest are worked by hand.


@pytest.mark.parametrize(("first", "second"), ["ab", "za"])
def test_list_order_is_the_rank_whatever_the_scores_and_names(first, second):
    candidates = [{"id": first, "score": 0.5}, {"id": second, "score": 0.5}, {"id": "c", "score": 9}]
    assert values_of([said(candidates=candidates, oracle=[first])])["perfect_recall"] == 1


def test_a_repeated_candidate_counts_once():
    rows = rows_of([said(candidates=["a", "a", "a"], oracle=["a", "a"], accepted_rank=3)])
    assert [rows[key].value for key in ("precision", "recall", "f_score", "accepted_rank")] == [1, 1, 1, 1]


def test_no_candidates_is_a_miss_in_every_denominator():
    found = values_of([said(candidates=[], oracle=["a"]), said(candidates=["a"], oracle=["a"])])
    assert {found[key] for key in ("coverage", "recall", "top_n_recall", "mrr", "accuracy")} == {0.5}


def test_rank_eleven_is_inside_recall_and_outside_the_top_seven():
    found = values_of([said(candidates=list("abcdefghijk"), oracle=["k"])])
    assert (found["recall"], found["top_n_recall"], found["mrr"]) == (1, 0, approx(1 / 11))


def test_an_empty_denominator_gives_null_and_says_what_to_log():
    rows = rows_of([said()])
    assert {row.value for row in rows.values()} == {None}
    assert "latency_ms" in rows["latency_p50"].notes[0].text
    assert "candidates" in rows["top_n_recall"].notes[0].text


@pytest.mark.parametrize(("unknown", "expected"), [(5, 0.95), (6, None)])
def test_strict_first_strike_is_withheld_over_five_percent_unknown_ranks(unknown, expected):
    row = rows_of([said(outcome="accept")] * unknown + [said(accepted_rank=1)] * (100 - unknown))[
        "first_strike_strict"
    ]
    assert row.value == expected
    assert f"{unknown} of 100 first-attempt accepts have an unknown rank" in row.notes[-1].text


@pytest.mark.parametrize(("gap", "negotiations"), [(1800, 1), (1800.001, 2)])
def test_only_a_gap_longer_than_the_time_out_ends_a_negotiation(gap, negotiations):
    events = [said(time=1e9), said(time=1e9 + gap, outcome="accept")]
    assert rows_of(events)["first_strike"].denominator == negotiations


@pytest.mark.parametrize("verdict", [{"accepted_rank": 9}, {"accepted": "a", "accepted_rank": 2}])
def test_feedback_that_does_not_fit_is_an_accept_of_unknown_rank(verdict):
    found = values_of(
        [said(id="i", candidates=["a", "b"]), {"type": "feedback", "interaction": "i", **verdict}]
    )
    assert (found["first_strike"], found["accepted_rank"]) == (1, None)


@pytest.mark.parametrize(
    ("fields", "oracle"),
    [
        ({"accepted": "a"}, "accepted"),
        ({"accepted": "a", "oracle": []}, "labels"),
        ({"outcome": "accept"}, "labels"),
        ({"outcome": "give_up"}, "accepted"),
    ],
)
def test_the_automatic_oracle(fields, oracle):
    assert select([said(candidates=["a", "b"], **fields)]).oracle == oracle


def test_notes_name_what_could_mislead():
    events = [said("busy", accepted="a", candidates=["a"])] * 20 + [said("q"), said("r"), said(None)]
    rows = rows_of(events)
    notes = " ".join(map(str, rows["first_strike"].notes))
    assert "3 of 23 interactions have no outcome" in notes
    assert "1 of 23 negotiations are lone attempts" in notes
    assert "Only 4 participants" in notes
    assert "supplies 87%" in notes
    assert "clicks alone" in rows["top_n_recall"].notes[0].text


@pytest.mark.parametrize("by", [[], ["condition"]])
def test_the_way_of_summing_many_clusters_gives_the_same_rows(by, monkeypatch):
    events = [event | {"participant": None} if "text" in event else event for event in messy_log(1, 400)]
    quick = estimate(select(events), by=by)
    monkeypatch.setattr("firststrike.analysis.stats.cells._MOST_CELLS_KEPT", 0)
    monkeypatch.setattr("firststrike.analysis.stats.intervals.ClusteredRatio.merged", lambda ratio: ratio)
    for row, plain in zip(quick, estimate(select(events), by=by), strict=True):
        for name in ("value", "numerator", "denominator", "low", "high", "clusters"):
            assert getattr(row, name) == approx(getattr(plain, name))
        assert row.notes == plain.notes


def test_a_mean_of_people_says_who_has_no_value_and_where_threads_stand_for_people():
    events = [*negotiation(2), said("q", outcome="give_up"), said(None, outcome="accept")]
    sample = analysis_of(events, {"weight": "participant"}).sample
    row = next(row for row in estimate(sample) if row.metric == "attempts_per_success")
    assert row.value == (2 + 1) / 2
    assert "1 of 3 people have nothing to divide by, and are left out." in map(str, row.notes)
    assert row.has_note("threads_as_people")

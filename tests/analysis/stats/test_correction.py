"""A sample of labels corrects a log of clicks. Each test says where its expected value comes from."""

import json
import random

import numpy as np
import pytest
from pytest import approx

from firststrike import analyze
from firststrike.analysis.improve.scorecard import scorecard
from firststrike.analysis.measures.estimate import estimate
from firststrike.reports.words.comparisons import compare
from tests.support.clicks import click_log, clicked, labeled, labels_of, sample_of
from tests.support.label_studies import simulate
from tests.support.logs import said

EVENTS, TRUTH = click_log(1)
SAMPLE = sample_of(TRUTH)


def rows_of(events, labels, query=None, **options):
    return {row.metric: row for row in estimate(labeled(events, labels, query).sample, **options)}


def figures(rows):
    return {key: (row.value, row.low, row.high) for key, row in rows.items() if row.evidence}


def test_the_estimate_is_each_kind_of_clicks_share_of_right_answers_weighted_by_its_size():
    # By hand: 150 accepts, of which 15 of 20 sampled are right, and 50 give-ups, of which 1 of 10 is.
    events = [
        said(f"p{n}", id=f"i{n}", candidates=["a"], outcome="accept" if n < 150 else "give_up")
        for n in range(200)
    ]
    truth = {f"i{n}": "a" if n < 15 or n == 150 else "b" for n in (*range(20), *range(150, 160))}
    row = rows_of(events, labels_of(truth, truth, sampled=True))["perfect_recall"]
    assert (row.value, row.evidence, row.sampled) == (approx((150 * 15 / 20 + 50 / 10) / 200), "sample", 30)


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "places"), [("perfect_recall", 1), ("top_n_recall", 3)])
def test_the_estimate_is_ppi_pythons(metric, places):
    from ppi_py import ppi_mean_pointestimate

    drawn = {label["interaction"] for label in SAMPLE}
    is_drawn = np.array([event["id"] in drawn for event in EVENTS])
    right = np.array([TRUTH[event["id"]] in event["candidates"][:places] for event in EVENTS], float)[
        is_drawn
    ]
    guess = np.array([event.get("accepted") in event["candidates"][:places] for event in EVENTS], float)
    data = right, guess[is_drawn], guess[~is_drawn]
    # It averages the guesses of the unlabeled inputs where we take all, so its λ is ours times their share.
    slope = np.polyfit(guess[is_drawn], right, 1)[0] * (~is_drawn).mean()
    value = rows_of(EVENTS, SAMPLE)[metric].value
    assert value == approx(ppi_mean_pointestimate(*data, lam=slope).item())
    assert value == approx(ppi_mean_pointestimate(*data).item(), abs=0.003)


def test_labels_that_agree_with_every_click_leave_the_figure_as_it_was():
    events, truth = click_log(2, careless=0, impatient=0)
    assert rows_of(events, sample_of(truth))["mrr"].value == approx(rows_of(events, [])["mrr"].value)


def test_hand_picked_labels_change_no_corrected_figure():
    drawn = {label["interaction"] for label in SAMPLE}
    misses = [event["id"] for event in EVENTS if event["candidates"][0] != TRUTH[event["id"]]]
    picked = labels_of(TRUTH, set(misses) - drawn)
    with_them, without = (figures(rows_of(EVENTS, labels)) for labels in ([*SAMPLE, *picked], SAMPLE))
    assert len(without) == 15
    assert with_them == {key: approx(values) for key, values in without.items()}


def test_a_log_that_is_all_labeled_gives_the_labels_own_figures():
    everything = [*labels_of(TRUTH, TRUTH), *SAMPLE]
    assert figures(rows_of(EVENTS, everything)) == figures(rows_of(EVENTS, everything, {"oracle": "labels"}))


@pytest.mark.parametrize(("size", "evidence"), [(0, "accepted"), (19, "combined"), (20, "sample")])
def test_it_takes_twenty_sampled_labels(size, evidence):
    assert rows_of(EVENTS, SAMPLE[:size])["top_n_recall"].evidence == evidence


@pytest.mark.parametrize("seed", range(3))
def test_no_interval_is_wider_than_the_samples_alone(seed):
    labels = sample_of(TRUTH, 30, seed)
    corrected, alone = (
        figures(rows_of(EVENTS, labels)),
        figures(rows_of(EVENTS, labels, {"oracle": "labels"})),
    )
    for key, (value, low, high) in corrected.items():
        assert low <= value <= high <= low + alone[key][2] - alone[key][1] + 1e-9, key


def test_a_log_with_no_clicks_gives_the_samples_own_value():
    events = [{key: event[key] for key in ("id", "text", "candidates")} for event in EVENTS]
    right = [label["oracle"][0] == EVENTS[int(label["interaction"][1:])]["candidates"][0] for label in SAMPLE]
    picked = labels_of(
        TRUTH, [event["id"] for event in events if event["candidates"][0] != TRUTH[event["id"]]]
    )
    assert rows_of(events, [*picked, *SAMPLE])["accuracy"].value == approx(np.mean(right))


def test_out_of_scope_inputs_leave_recalls_denominator():
    # By hand: all 100 were accepted. Of 20 sampled, 10 are right, 5 wrong and 5 out of scope.
    events = [said(f"p{n}", id=f"i{n}", candidates=["a"], accepted="a") for n in range(100)]
    oracles = [["a"]] * 10 + [["b"]] * 5 + [[]] * 5
    labels = [{"interaction": f"i{n}", "oracle": oracle, "sampled": True} for n, oracle in enumerate(oracles)]
    found = dict(analyze(events, labels=labels).report().select("metric", "value").rows())
    assert [found[key] for key in ("perfect_recall", "accuracy", "out_of_scope")] == approx(
        [10 / 15, 0.5, 0.25]
    )


@pytest.mark.parametrize(
    ("later", "value", "evidence"), [(20, (100 * 1 + 300 * 0.25) / 400, "sample"), (0, 1, "combined")]
)
def test_inputs_that_came_after_a_draw_are_weighted_by_their_own_labels(later, value, evidence):
    # By hand: all were accepted. 50 of the first 100 were drawn, and are right. Of the later draw, a quarter are.
    events = [said(f"p{n}", id=f"i{n}", candidates=["a"], accepted="a") for n in range(400)]
    truth = {f"i{n}": "a" if n < 105 else "b" for n in range(400)}
    labels = labels_of(truth, list(truth)[:50], sampled=True, drawn_from=100)
    labels += labels_of(truth, list(truth)[100 : 100 + later], sampled=True, drawn_from=400)
    row = rows_of(events, labels)["perfect_recall"]
    assert (row.value, row.evidence) == (approx(value), evidence)


def test_inputs_that_cannot_be_judged_leave_the_sample_and_are_counted():
    unjudged = [
        {"interaction": label["interaction"], "status": "cannot_judge", "sampled": True}
        for label in SAMPLE[50:]
    ]
    row = (
        analyze(EVENTS, labels=[*SAMPLE[:50], *unjudged])
        .report()
        .filter(metric="perfect_recall")
        .row(0, named=True)
    )
    assert row["value"] == approx(rows_of(EVENTS, SAMPLE[:50])["perfect_recall"].value)
    assert any(note.startswith("50 of 100 sampled inputs") for note in row["notes"])


@pytest.mark.parametrize(("query", "verdict"), [(None, "too_few_data"), ({"oracle": "labels"}, "met")])
def test_picked_labels_meet_no_criterion(query, verdict):
    hits = [event["id"] for event in EVENTS if event["candidates"][0] == TRUTH[event["id"]]]
    analysis = labeled(
        EVENTS, labels_of(TRUTH, hits), query, criteria=[{"measure": "accuracy", "at_least": 0.8}]
    )
    assert scorecard(analysis).rows[0].verdict == verdict


def two_parsers():
    """The worse one has the more careless users, so clicks name it the winner."""
    worse, truth = click_log(3, 1000, recall=0.3, condition="worse", careless=1)
    better, more = click_log(4, 1000, recall=0.6, condition="better", careless=0)
    return [*worse, *better], truth, more


def difference(events, labels):
    return next(row for row in compare(labeled(events, labels)).rows if row.metric == "top_n_recall")


def test_a_sample_turns_a_wrong_winner_round():
    events, truth, more = two_parsers()
    by_clicks, corrected = difference(events, []), difference(events, sample_of(truth | more, 400))
    assert (by_clicks.verdict.direction, by_clicks.evidence) == ("lower", "accepted")
    # The simulation's own top-3 recalls are 65% and 80%.
    assert (corrected.verdict.direction, corrected.evidence) == ("higher", "sample")
    assert corrected.low < 0.15 < corrected.high


def test_sides_that_both_have_mostly_right_answers_are_compared_by_those():
    events, truth, more = two_parsers()
    row = difference(events, labels_of(truth | more, [*truth, *list(more)[:800]]))
    assert (row.verdict.direction, row.evidence) == ("higher", "some_labels")


def test_a_sample_is_not_compared_with_picked_labels():
    events, truth, more = two_parsers()
    unclicked = [{key: event[key] for key in ("id", "text", "condition", "candidates")} for event in events]
    assert difference(unclicked, [*sample_of(truth), *labels_of(more, list(more)[:40])]).difference is None


@pytest.mark.parametrize("fields", [{"sampled": True}, {}])
def test_labels_on_one_side_only_leave_a_comparison_to_clicks(fields):
    events, truth, _ = two_parsers()
    row = difference(events, labels_of(truth, list(truth)[:100], **fields))
    assert (row.difference, row.evidence) == (difference(events, []).difference, "accepted")


@pytest.mark.simulation
@pytest.mark.parametrize("picked", [0, 0.3])
@pytest.mark.parametrize(("mistakes", "most_of_the_width"), [((0.05, 0.15), 0.8), ("noise", 1)])
def test_bias_coverage_and_width(mistakes, most_of_the_width, picked):
    for key, result in simulate(mistakes=mistakes, picked=picked).items():
        print(mistakes, picked, key, result)
        assert abs(result.bias) < 0.01
        assert 0.93 <= result.coverage <= 0.97
        assert result.width <= most_of_the_width * result.width_of_labels_alone
        assert result.widest_ratio <= 1 + 1e-9


@pytest.mark.simulation
def test_hint3_with_simulated_clicks_and_all_but_100_right_answers_hidden(data):
    """The expected value is that of an independent implementation, with every right answer."""
    truth = json.loads((data / "hint3" / "expected.json").read_text())["by_condition"]["bert"][
        "perfect_recall"
    ]
    events = map(json.loads, (data / "hint3" / "events.jsonl").read_text().splitlines())
    events = [event for event in events if event["condition"] == "bert"]
    oracles = {event["id"]: event.pop("oracle") for event in events}
    rng, found = random.Random(1), []
    for _ in range(100):
        log = []
        for event in events:
            shown = [candidate["id"] for candidate in event["candidates"][:3]]
            log.append(event | clicked(rng, shown, next(iter(oracles[event["id"]]), None), careless=0.6))
        labels = [
            {"interaction": name, "oracle": oracles[name], "sampled": True}
            for name in rng.sample(list(oracles), 100)
        ]
        analysis = labeled(log, labels)
        rows = (
            estimate(sample, measures=[analysis.measures["perfect_recall"]])[0]
            for sample in (analysis.sample, analysis.sample.by_only("accepted"))
        )
        corrected, by_clicks = rows
        found.append((corrected.value, corrected.low <= truth <= corrected.high, by_clicks.value))
    value, coverage, by_clicks = np.mean(found, axis=0)
    print(f"truth {truth:.3f}, corrected {value:.3f}, held {coverage:.2f}, clicks alone {by_clicks:.3f}")
    assert abs(value - truth) < 0.01 < abs(by_clicks - truth)
    assert coverage >= 0.93

"""What a reviewer asks of a paper. Expected values are pingouin's, SciPy's or statsmodels', and counts are by hand."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pingouin
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower

from firststrike.reports.words.comparisons import compare
from tests.support.logs import analysis_of, said
from tests.support.papers import texts

ITEMS = ["q1", "q2", "q3", "q4"]
FORMS = [
    {
        "key": "feel",
        "title": "Feel",
        "low": 1,
        "high": 7,
        "score": "mean",
        "items": [{"key": key, "reversed": key == "q2"} for key in ITEMS],
        "scales": {"ease": ["q1", "q2"]},
    },
    {
        "key": "about",
        "when": "start",
        "items": [{"key": "age", "type": "number"}, {"key": "hand", "choices": ["Left", "Right"]}],
    },
    {"key": "end", "items": [{"key": "best", "choices": "conditions"}]},
]
SETTINGS = {"questionnaires": FORMS, "primary": ["latency_mean"]}


def answered(participant, questionnaire, condition=None, **answers):
    return {"type": "answers", "participant": participant, "condition": condition} | {
        "questionnaire": questionnaire,
        "answers": answers,
    }


def simulated(conditions_of, people):
    """The events, a frame of the inputs, and one of the responses with the second item turned back."""
    rng, inputs, responses = np.random.default_rng(7), [], []
    for number in range(people):
        name, pace, mood = f"p{number}", rng.normal(0, 0.3), rng.normal()
        for condition in conditions_of(number):
            waits = np.exp(rng.normal(6 + pace + 0.3 * (condition == "b"), 0.4, 5)).round()
            ratings = np.clip(3 - 2 * (np.log(waits) - 6) + rng.normal(0, 0.7, 5), 1, 5).round()
            inputs += [(name, condition, *pair) for pair in zip(waits, ratings, strict=True)]
            points = np.clip(4 + mood - (condition == "b") + rng.normal(0, 0.8, 4), 1, 7).round()
            responses.append((name, condition, *map(int, points)))
    events = [
        said(who, condition=met, latency_ms=float(ms), speed_rating=int(felt))
        for who, met, ms, felt in inputs
    ]
    events += [answered(who, "feel", met, q1=a, q2=8 - b, q3=c, q4=d) for who, met, a, b, c, d in responses]
    inputs = pd.DataFrame(inputs, columns=["who", "condition", "ms", "felt"])
    responses = pd.DataFrame(responses, columns=["who", "condition", *ITEMS]).set_index(["who", "condition"])
    own = responses.assign(score=responses.mean(axis=1), ms=inputs.groupby(["who", "condition"]).ms.mean())
    return events, inputs, own.reset_index()


WITHIN = simulated(lambda _: "ab", 14)
BETWEEN = simulated(lambda number: "a" if number < 9 else "b", 22)


@pytest.fixture(scope="module")
def within():
    return texts(WITHIN[0], **SETTINGS)


@pytest.fixture(scope="module")
def between():
    return texts(BETWEEN[0], **SETTINGS)


def bare(value):
    return f"{value:.2f}".replace("0.", ".").replace("-", "−")


def with_interval(r, ends):
    return f"{bare(r)}, 95% CI [{bare(ends[0])}, {bare(ends[1])}]"


def mean_wait(events, **settings):
    return next(
        row
        for row in compare(analysis_of(events, **settings), baseline="a").rows
        if row.metric == "latency_mean"
    )


def sides(own, column):
    return [own[own.condition == name][column].to_numpy() for name in "ba"]


@pytest.mark.parametrize(("study", "kind"), [(WITHIN, "cohen_dz"), (BETWEEN, "cohen")])
def test_the_effect_size_is_pingouins(study, kind):
    expected = pingouin.compute_effsize(*sides(study[2], "ms"), paired=study is WITHIN, eftype=kind)
    assert mean_wait(study[0]).effect_size == approx(expected)


def test_the_effect_sizes_interval_inverts_scipys_noncentral_t():
    row = mean_wait(WITHIN[0])
    shifts = np.array([row.effect_size_low, row.effect_size_high]) * 14**0.5
    assert stats.nct.cdf(row.t, 13, shifts) == approx([0.975, 0.025], abs=1e-6)


def on_tasks(seed):
    rng = np.random.default_rng(seed)
    suits = rng.normal(15, 20, 6)
    return [
        said(
            f"p{n}",
            condition=name,
            task=f"t{task}",
            latency_ms=rng.normal(500 + suits[task] * (name == "b"), 20),
        )
        for n in range(12)
        for name in "ab"
        for task in range(6)
    ]


def test_the_effect_size_allows_for_tasks_as_its_test_does():
    row = mean_wait(on_tasks(0))
    assert (row.df < 11, row.effect_size) == (True, approx(row.t / 12**0.5))


def test_the_effect_sizes_interval_leaves_out_zero_just_when_the_test_does():
    rows = [mean_wait(on_tasks(seed)) for seed in range(8)]
    assert {(row.p < 0.05, row.effect_size_low * row.effect_size_high > 0) for row in rows} == {
        (True, True),
        (False, False),
    }


def test_in_an_open_study_the_effect_sizes_interval_is_as_wide_as_the_verdicts(study):
    study.post(WITHIN[0][:140])
    row = next(
        row for row in study.get("compare", baseline="a").json()["rows"] if row["metric"] == "latency_mean"
    )
    final = mean_wait(WITHIN[0])
    assert row["effect_size_low"] < final.effect_size_low < final.effect_size_high < row["effect_size_high"]
    assert (row["effect_size_low"] > 0) == (row["p_anytime"] < 0.05)


def test_a_subscale_has_its_own_means_and_test(within):
    b, a = sides(WITHIN[2].assign(ease=WITHIN[2][["q1", "q2"]].mean(axis=1)), "ease")
    paragraph = next(text for text in within["results.txt"].split("\n") if text.startswith("Feel: ease"))
    assert re.findall(r"M = ([\d.]+), SD = ([\d.]+), n = 14\)", paragraph) == [
        (f"{side.mean():.2f}", f"{side.std(ddof=1):.2f}") for side in (b, a)
    ]
    assert f"t(13) = {stats.ttest_rel(b, a).statistic:.2f}".replace("-", "−") in paragraph


@pytest.mark.parametrize("items", [ITEMS, ["q1", "q2"]])
def test_cronbachs_alpha_is_pingouins_in_each_condition_and_in_all(within, items):
    own = WITHIN[2]
    a, b, both = (
        bare(pingouin.cronbach_alpha(own[own.condition.isin(list(names))][items])[0])
        for names in ("a", "b", "ab")
    )
    expected = (
        f"For its {len(items)} items, Cronbach’s α was {a} with a and {b} with b ({both} over all responses)."
    )
    assert expected in within["results.txt"]


def test_perceived_speed_goes_with_wall_time_by_pingouins_repeated_measures_correlation(within):
    inputs = WITHIN[1].assign(log=np.log(WITHIN[1].ms))
    expected = pingouin.rm_corr(inputs, x="log", y="felt", subject="who").iloc[0]
    assert (
        f"r_rm({expected.dof}) = {with_interval(expected.r, expected.CI95)}, p < .001."
        in within["results.txt"]
    )


def test_a_score_goes_with_a_measure_by_pingouins_repeated_measures_correlation(within):
    expected = pingouin.rm_corr(WITHIN[2], x="ms", y="score", subject="who").iloc[0]
    assert f"within people of r_rm(13) = {with_interval(expected.r, expected.CI95)}" in within["results.txt"]


def test_with_the_condition_held_fixed_it_is_scipys_correlation_of_peoples_differences(within):
    expected = stats.pearsonr(*(np.subtract(*sides(WITHIN[2], column)) for column in ("ms", "score")))
    figures = f"{with_interval(expected.statistic, expected.confidence_interval())}, p = {f'{expected.pvalue:.3f}'[1:]}"
    assert f"held fixed it was r_rm(12) = {figures}" in within["results.txt"]


def test_between_people_the_correlations_are_pingouins_spearman_and_its_partial(between):
    own = BETWEEN[2].assign(is_b=BETWEEN[2].condition.eq("b").astype(float))
    plain = pingouin.corr(own.ms, own.score, method="spearman").iloc[0]
    fixed = pingouin.partial_corr(own, x="ms", y="score", covar="is_b", method="spearman").iloc[0]
    for degrees, expected in ((20, plain), (19, fixed)):
        figures = rf"r_s\({degrees}\) = {bare(expected.r)}, [^;]*, p = {f'{expected.p_val:.3f}'[1:]}"
        assert re.search(figures, between["results.txt"])


def test_no_power_is_claimed_for_a_difference_that_cannot_be():
    outcomes = ["accept", "give_up", "give_up", "accept", "accept", "give_up"]
    events = [said(f"p{n // 2}", condition="ab"[n % 2], outcome=each) for n, each in enumerate(outcomes)]
    assert "that power for no possible difference in first strike." in texts(events)["methods.txt"]


def test_only_the_tests_that_were_corrected_have_a_holm_p():
    tables = texts(WITHIN[0], questionnaires=FORMS, primary=["latency_mean", "speed_rating"])["tables.md"]
    rows = [row.split(" | ") for row in tables.split("\n\n")[3].splitlines()[2:]]
    assert [row[0] for row in rows if row[5] != "–"] == ["| Mean wall time", "| Perceived speed"]


def test_the_sample_is_justified_by_statsmodels_smallest_effect(within, between):
    paired = TTestPower().solve_power(nobs=14, alpha=0.05, power=0.8)
    apart = TTestIndPower().solve_power(nobs1=9, ratio=13 / 9, alpha=0.05, power=0.8)
    assert f"80% power to find an effect of d_z = {paired:.2f}." in within["methods.txt"]
    assert f"80% power to find an effect of d = {apart:.2f}." in between["methods.txt"]


def test_a_preference_has_scipys_exact_test():
    votes = [answered(f"p{n}", "end", best=vote) for n, vote in enumerate([*"bbbbbbbbbbaaa", "neither"])]
    expected = stats.binomtest(10, 13)
    low, high = expected.proportion_ci()
    assert (
        "of 13 participants, 10 chose b and 3 chose a. Another 1 named no condition, and were left out. "
        f"The share for b was 76.9%, 95% CI [{low * 100:.1f}, {high * 100:.1f}], against 1 in 2 by chance, "
        f"exact binomial p = {f'{expected.pvalue:.3f}'[1:]}."
    ) in texts([*WITHIN[0], *votes], **SETTINGS)["results.txt"]


def test_among_three_conditions_each_is_tested_against_a_third_with_holms_correction():
    votes = [answered(f"p{n}", "end", best=vote) for n, vote in enumerate("ccccccccaab")]
    results = texts([*simulated(lambda _: "abc", 11)[0], *votes], **SETTINGS)["results.txt"]
    _, expected = pingouin.multicomp(
        [stats.binomtest(count, 11, 1 / 3).pvalue for count in (8, 2, 1)], method="holm"
    )
    assert re.findall(r"exact binomial Holm-adjusted p = (\.\d+)", results) == [
        f"{p:.3f}"[1:] for p in expected
    ]


AGES = [19, 23, 31, 58, 29]
OPENING = [answered(f"p{n}", "about", age=age, hand="left" if n else "Right") for n, age in enumerate(AGES)]


@pytest.mark.parametrize("query", [{}, {"condition": "a"}])
def test_the_opening_answers_are_summed_up(query):
    strays = [
        answered("p6", "about", age=-99),
        answered("p7", "about", age=1998),
        answered("p5", "about", age="rather not say"),
        answered("never-began", "about", age=99),
    ]
    assert (
        f"Their ages ran from 19 to 58 (M = 32.00, SD = {np.std(AGES, ddof=1):.2f}, n = 5); 3 gave no usable number. "
        "Asked “hand”, 4 answered “Left” and 1 answered “Right”."
    ) in texts([*WITHIN[0], *OPENING, *strays], query=query, **SETTINGS)["methods.txt"]


def test_an_age_is_summed_up_even_if_its_survey_was_never_defined():
    assert "Their ages ran from 19 to 58" in texts([*WITHIN[0], *OPENING])["methods.txt"]


def test_an_anonymous_paper_gives_no_age():
    paper = texts([*WITHIN[0], *OPENING], query={"anonymous": "true"}, **SETTINGS)["methods.txt"]
    assert ("ages" in paper, "4 answered “Left”" in paper) == (False, True)


def test_a_few_peoples_numbers_and_anyones_own_words_stay_out_of_the_paper():
    answers = [answered(f"p{n}", "about", hand="Ask Jane Roe" if n % 2 else "Left") for n in range(10)]
    methods = texts([*WITHIN[0], *answers, answered("p11", "about", age=58)], **SETTINGS)["methods.txt"]
    assert ("Jane" in methods, "58" in methods) == (False, False)
    assert "5 answered “Left” and 5 gave other answers." in methods


def test_an_anonymous_paper_has_the_same_preference():
    events = [*WITHIN[0], *(answered(f"p{n}", "end", best=vote) for n, vote in enumerate("bbBa"))]
    assert "3 chose b and 1 chose a." in texts(events, query={"anonymous": "true"}, **SETTINGS)["results.txt"]


def files_served(study):
    archive = zipfile.ZipFile(io.BytesIO(study.get("paper.zip").content))
    return {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}


def test_each_condition_says_how_many_began_finished_and_were_excluded_and_why(study):
    met = {"p0": "ab", "p1": "ab", "p2": "ba", "p3": "ba", "p4": "a"}
    study.post([said(who, condition=name, latency_ms=9) for who, names in met.items() for name in names])
    study.send("exclusions", {"participant": "p0", "reason": "pilot"}, 201)
    study.send("exclusions", {"participant": "p1", "where": {"condition": "b"}, "reason": "crash"}, 201)
    assert (
        "In all, 5 people began, 4 finished and 1 was excluded (for “pilot”). "
        "With “a”, 5 people began, 4 finished and 1 was excluded (for “pilot”). "
        "With “b”, 4 people began, 4 finished and 2 were excluded (1 for “crash” and 1 for “pilot”). "
        "We kept the data of 1 who did not finish."
    ) in files_served(study)["methods.txt"]


def test_a_reason_does_not_name_someone_who_enrolled_and_gave_no_input(server):
    study = server.new_study(design={"kind": "between", "conditions": ["a", "b"]})
    study.send("enrollments", {"participant": "Jane Roe"})
    study.post(said("p", condition="a", latency_ms=5))
    study.send("exclusions", {"where": {"participant": ["Jane Roe"]}, "reason": "Jane Roe never came"}, 201)
    methods = files_served(study)["methods.txt"]
    assert ("Jane Roe" in methods, "never came" in methods) == (False, True)


def test_nobody_is_said_to_have_finished_where_nothing_tells(between):
    assert "In all, 22 people began and none was excluded." in between["methods.txt"]


def test_excluding_a_finished_person_does_not_make_the_paper_interim(server):
    study = server.new_study(design={"kind": "within", "conditions": ["a", "b"], "participants": 14})
    study.post(WITHIN[0][:140])
    study.send("exclusions", {"participant": "p3", "reason": "failed a check"}, 201)
    files = files_served(study)
    assert [
        name for name in ("README.txt", "methods.txt", "results.txt", "tables.md") if "interim" in files[name]
    ] == []


def test_the_methods_are_short_paragraphs_under_the_usual_headings(within):
    blocks = within["methods.txt"].strip().split("\n\n")
    assert [block for block in blocks if " " not in block] == [
        "Participants",
        "Design",
        "Procedure",
        "Measures",
        "Analysis",
    ]
    assert max(len(block.split()) for block in blocks) < 120


@pytest.mark.slow
def test_the_demos_folder_has_at_most_24_files_and_says_where_to_start(demo):
    files = files_served(demo)
    assert (len(files) <= 24, files["README.txt"].startswith("Start with report.html.")) == (True, True)

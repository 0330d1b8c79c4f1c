"""How many people a study needs: against statsmodels, and by running studies of that size."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx
from scipy.special import expit
from statsmodels.stats.power import TTestIndPower, TTestPower

from firststrike import Refusal, analyze
from firststrike.analysis.compare.pilot import pilot
from tests.support.logs import said
from tests.support.pages import follow, page_of, words
from tests.support.simulation import hits, p_values, ratio_in, sample_of

WAITS = {"a": [110, 140, 90, 200, 170, 130], "b": [150, 150, 120, 260, 160, 190]}
POOLED_SD = math.sqrt(np.mean([np.var(waits, ddof=1) for waits in WAITS.values()]))
PAIRED_SD = np.std(np.subtract(*WAITS.values()), ddof=1)


def events(*, within, conditions="ab"):
    return [
        said(f"p{n}" if within else f"{name}{n}", condition=name, latency_ms=wait, outcome="accept")
        for name in conditions
        for n, wait in enumerate(WAITS[name])
    ]


@pytest.mark.parametrize(("power", "alpha"), [(0.8, 0.05), (0.95, 0.01)])
def test_within_subjects_is_statsmodels_paired_power(power, alpha):
    plan = analyze(events(within=True)).plan("latency_mean", 15, power=power, alpha=alpha)
    assert plan.participants == math.ceil(TTestPower().solve_power(15 / PAIRED_SD, None, alpha, power))


@pytest.mark.parametrize("pilot_is_within", [False, True])
def test_between_subjects_is_statsmodels_power_for_two_groups(pilot_is_within):
    plan = analyze(events(within=pilot_is_within)).plan("latency_mean", 25, design="between")
    each = math.ceil(TTestIndPower().solve_power(25 / POOLED_SD, None, 0.05, 0.8))
    assert (plan.participants, plan.per_condition, plan.sd) == approx((2 * each, each, POOLED_SD))


def test_the_curve_is_statsmodels_power():
    curve = analyze(events(within=True)).plan("latency_mean", 15).curve
    expected = [TTestPower().power(15 / PAIRED_SD, step.participants, 0.05) for step in curve]
    assert [step.power for step in curve] == approx(expected)


def test_a_pilot_of_one_condition_plans_for_the_declared_design():
    design = {"kind": "between", "conditions": ["a", "b", "c"]}
    plan = analyze(events(within=True, conditions="a"), design=design).plan("latency_mean", 25)
    each = math.ceil(TTestIndPower().solve_power(25 / np.std(WAITS["a"], ddof=1), None, 0.05, 0.8))
    assert plan.participants == 3 * each
    assert "Holm's correction for 2" in " ".join(map(str, plan.notes))


def in_two_orders(practice):
    """Everyone is `practice` ms faster in their second condition. Odd people begin with b."""
    return [
        said(f"p{n}", condition=name, latency_ms=WAITS[name][n] + 500 - practice * period)
        for n in range(6)
        for period, name in enumerate("ba" if n % 2 else "ab")
    ]


@pytest.mark.parametrize("practice", [0, 300])
def test_practice_is_no_part_of_the_spread(practice):
    # Hills and Armitage (1979): the variance of the differences is pooled within the two orders.
    gaps = np.subtract(*WAITS.values())
    pooled = np.mean([np.var(gaps[first::2], ddof=1) for first in (0, 1)])
    assert analyze(in_two_orders(practice)).plan("latency_mean", 15).sd == approx(math.sqrt(pooled))


@pytest.mark.parametrize(("power", "alpha"), [(0.8, 0.05), (0.95, 0.01)])
@pytest.mark.parametrize("effect_size", [0.05, 0.2, 0.5, 0.8, 1.5])
@pytest.mark.parametrize(
    ("design", "solver", "arms"), [("within", TTestPower, 1), ("between", TTestIndPower, 2)]
)
def test_an_effect_size_needs_no_data_and_gives_statsmodels_number(
    design, solver, arms, effect_size, power, alpha
):
    plan = analyze([]).plan(effect_size=effect_size, design=design, power=power, alpha=alpha)
    assert plan.participants == arms * math.ceil(solver().solve_power(effect_size, None, alpha, power))


@pytest.mark.parametrize(
    ("log", "settings", "needed"),
    # Cohen's tables give 64 a group at d = 0.5; G*Power gives 34 pairs.
    [
        ([], {}, 128),
        ([], {"design": {"kind": "between", "conditions": ["a", "b", "c"]}}, 192),
        ([], {"design": {"kind": "within", "conditions": ["a", "b"]}}, 34),
        (events(within=True), {}, 34),
        (events(within=False), {}, 128),
    ],
)
def test_an_effect_size_is_for_the_studys_design_or_else_between(log, settings, needed):
    assert analyze(log, **settings).plan(effect_size=0.5).participants == needed


def test_the_command_plans_with_no_study_and_takes_a_decimal_comma(install):
    assert (
        "you need 34 participants" in install.run("plan", "--effect-size", "0,5", "--design", "within").stdout
    )
    assert list(install.folder.glob("*.db")) == []


def test_the_route_plans_for_an_empty_study(study):
    # G*Power gives 34 pairs.
    assert study.get("plan", effect_size=0.5, design="within").json()["participants"] == 34


def test_an_empty_study_leads_to_a_plan(study):
    link = page_of(study, "design").select_one(".tabs").find("a", string="Plan")
    assert "d = 0.5 with 80% power at p < 0.05, you need 128" in words(
        follow(study, link).select_one("#plan")
    )


def test_the_page_keeps_a_difference_that_was_typed_with_a_change_of_measure(study, tab):
    study.post(events(within=True))
    page = tab.open(f"{study.url}/plan")
    page.get_by_label("Measure").select_option("latency_mean")
    page.get_by_label("Smallest difference").fill("25")
    page.keyboard.press("Enter")
    expect(page.locator("#plan")).to_contain_text("a difference of 25.0 ms")


def test_the_page_does_not_carry_an_old_difference_into_another_unit(study, tab):
    study.post(
        [
            event | {"outcome": "give_up" if n * n % 7 < 2 else "accept"}
            for n, event in enumerate(events(within=True))
        ]
    )
    page = tab.open(f"{study.url}/plan?measure=latency_mean&size=25")
    page.get_by_label("Measure").select_option("first_strike")
    page.get_by_role("button", name="Work it out").click()
    expect(page.locator("#plan")).to_contain_text("a difference of 10.0 points")


def simulated(rng, design, *, studies, people, lift):
    """Each does 10 to 39 negotiations in a condition or, with tasks, one on each of 40."""
    logits = rng.normal(0.5, 0.7, (studies, people, 1, 1)) + rng.normal(0, 0.3, (studies, people, 1, 2))
    if design == "tasks":
        logits = logits + rng.normal(0, 0.3, (studies, 1, 40, 2))
    tries = 1 if design == "tasks" else rng.integers(10, 40, logits.shape)
    done = hits(rng, logits + np.array([0, lift]), tries)
    if design == "between":
        done[:, ::2, :, 0] = done[:, 1::2, :, 1] = np.nan
    return sample_of(done, tries, axes=f"study cluster {'task' if design == 'tasks' else 'n'} condition")


@pytest.mark.parametrize("design", ["within", "between", "tasks"])
@pytest.mark.simulation
def test_a_study_of_the_planned_size_finds_its_planted_effect_75_to_87_percent_of_the_time(design):
    rng, share, lift = np.random.default_rng(8), ratio_in("share"), 0.4
    # Many pilots, so that it is the method that is tested and not one pilot's luck.
    pilots = simulated(rng, design, studies=200, people=30, lift=lift)
    # The true difference, over everyone and every task.
    logits = rng.normal(0.5, math.hypot(0.7, 0.3, 0.3 * (design == "tasks")), 1_000_000)
    planted = np.mean(expit(logits + lift) - expit(logits))
    tests = [
        pilot(replace(pilots, interactions=study), share, baseline=None, design=None).test
        for study in pilots.interactions.with_columns(period=1).partition_by("study")
    ]
    sizes = [
        test.arms * (test.people_needed(difference=planted, power=0.8, alpha=0.05) or 10_000)
        for test in tests
    ]
    people = int(np.median(sizes))
    power = np.mean(p_values(simulated(rng, design, studies=1000, people=people, lift=lift), share) < 0.05)
    print("planned", design, round(planted, 3), people, power)
    assert 0.75 <= power <= 0.87


def test_tasks_that_differ_too_much_leave_no_number_enough():
    log = [
        said(
            f"p{n}",
            task=f"t{task}",
            condition=name,
            latency_ms=300 + (name == "b") * (n + 90 * (task % 2)),
        )
        for n in range(8)
        for task in range(6)
        for name in "ab"
    ]
    plan = analyze(log).plan("latency_mean", 10)
    assert (plan.participants, plan.sentence.endswith("Add tasks.")) == (None, True)


def test_small_pilots_with_no_effect_of_tasks_seldom_say_that_no_number_is_enough():
    rng = np.random.default_rng(4)

    def planned():
        done = hits(rng, rng.normal(0.5, 0.7, (10, 1, 1)) + np.zeros((10, 8, 2)))
        log = [
            said(f"p{person}", task=f"t{task}", condition="ab"[side], outcome="accept" if hit else "give_up")
            for (person, task, side), hit in np.ndenumerate(done)
        ]
        return analyze(log).plan("first_strike", 0.08).participants

    assert sum(planned() is None for _ in range(20)) <= 2


@pytest.mark.parametrize(
    ("measure", "difference", "options", "cause"),
    [
        ("latency_men", 10, {}, "Did you mean latency_mean"),
        ("first_strike", 8, {}, "8 points are 0.08"),
        ("latency_mean", 0, {}, "other than 0"),
        ("latency_mean", math.nan, {}, "other than 0"),
        ("latency_mean", 10, {"power": 80}, "such as 0.8"),
        ("latency_mean", 10, {"alpha": 5}, "such as 0.05"),
        ("accuracy", 0.1, {}, "not measured"),
        ("first_strike", 0.1, {}, "doesn't vary"),
        ("latency_p95", 10, {}, "too few data for a plan: hardly any values lie beyond"),
        ("latency_mean", None, {}, "a measure and a difference"),
        ("latency_mean", 10, {"effect_size": 0.5}, "an effect size alone"),
        (None, None, {"effect_size": 0}, "above 0"),
        (None, None, {"effect_size": math.nan}, "above 0"),
    ],
)
def test_what_gives_no_plan_says_why(measure, difference, options, cause):
    with pytest.raises(Refusal, match=cause):
        analyze(events(within=True)).plan(measure, difference, **options)


@pytest.mark.slow
def test_the_route_the_command_and_the_page_agree(study, tab):
    study.post(events(within=True))
    plan = study.get("plan", measure="latency_mean", difference=15).json()
    asked = ("plan", study.slug, "--measure", "latency_mean", "--difference", "15")
    assert json.loads(study.server.install.run(*asked, "--format", "json").stdout) == plan
    assert plan["sentence"] in study.server.install.run(*asked).stdout
    page = tab.open(f"{study.url}/plan?measure=latency_mean")
    page.get_by_label("Smallest difference").fill("15")
    page.keyboard.press("Enter")
    expect(page.locator("#plan")).to_contain_text(plan["sentence"])

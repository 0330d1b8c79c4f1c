import random
from collections import Counter
from itertools import pairwise, permutations

import pytest

from firststrike.analysis.people.assignment import arms_of, next_place, steps_of
from firststrike.model.annotations import Enrollment
from firststrike.model.settings.design import Design, Task

TASKS = [Task(id="warm", practice=True), *(Task(id=f"t{number}") for number in range(12))]
TIME = "2026-03-01T09:00:00.000000Z"


def design_of(count, kind="within"):
    return Design(kind=kind, conditions=list("abcdefg"[:count]))


def enrolled(design, count, seed=0, holders=()):
    rng, holders = random.Random(seed), list(holders)
    for number in range(count):
        arm, rotation = next_place(design, Counter((one.arm, one.rotation) for one in holders), rng)
        steps = steps_of(design, TASKS, arm=arm, rotation=rotation)
        holders.append(
            Enrollment(participant=f"p{number}", steps=steps, rotation=rotation, enrolled=TIME, seen=TIME)
        )
    return holders


def test_four_conditions_give_the_square_worked_by_hand():
    """The first row is 1, 2, n, 3, and each further row adds one."""
    assert ["".join(arm) for arm in arms_of(design_of(4))] == ["abdc", "bcad", "cdba", "dacb"]


@pytest.mark.parametrize("count", range(2, 8))
def test_each_condition_follows_each_other_equally_often(count):
    design = design_of(count)
    follows = Counter(pair for arm in arms_of(design) for pair in pairwise(arm))
    assert follows == dict.fromkeys(permutations(design.conditions, 2), 1 + count % 2)


@pytest.mark.parametrize("kind", ["within", "between"])
@pytest.mark.parametrize("people", [1, 7, 20])
def test_arms_never_differ_by_more_than_one(kind, people):
    design = design_of(3, kind)
    filled = Counter(own.arm for own in enrolled(design, people))
    assert {filled[arm] for arm in arms_of(design)} <= {
        people // len(arms_of(design)),
        -(-people // len(arms_of(design))),
    }


def test_ties_are_broken_by_lot():
    assert len({enrolled(design_of(4), 1, seed)[0].arm for seed in range(40)}) == 4


@pytest.mark.parametrize("kind", ["within", "between"])
def test_everyone_does_each_task_once_and_practice_first(kind):
    for own in enrolled(design_of(3, kind), 6):
        done = [task for step in own.steps for task in step.tasks]
        assert (done[0], sorted(done)) == ("warm", sorted(task.id for task in TASKS))


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("rounds", [1, 2, 5])
def test_each_task_is_in_each_condition_equally_often_whenever_the_arms_are_even(count, rounds):
    design = design_of(count)
    people = enrolled(design, rounds * len(arms_of(design)))
    met = Counter(
        (task, step.condition)
        for own in people
        for step in own.steps
        for task in step.tasks
        if task != "warm"
    )
    assert (len(met), set(met.values())) == (12 * count, {len(people) // count})


@pytest.mark.parametrize("leaver", range(8))
def test_a_replacement_gets_the_very_plan_that_was_given_up(leaver):
    design = design_of(4)
    people = enrolled(design, 8)
    gone = people.pop(leaver)
    assert enrolled(design, 1, holders=people)[-1].steps == gone.steps

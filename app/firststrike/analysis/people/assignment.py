"""Balanced assignment of conditions and tasks. docs/studies.md gives the method."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from firststrike.model.annotations import Assigned, Enrollment
from firststrike.model.settings.design import Design, Task
from firststrike.model.settings.study import Settings

# One condition, or one order of them all.
Arm = tuple[str, ...]
# An arm, and a rotation of the task sets.
Place = tuple[Arm, int]


def arms_of(design: Design) -> list[Arm]:
    """Within subjects, a Williams design: each condition follows each other equally often."""
    conditions, count = design.conditions, len(design.conditions)
    if design.kind == "between":
        return [(condition,) for condition in conditions]
    # 0, 1, n − 1, 2, n − 2 and so on.
    first = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    orders = [tuple(conditions[(number + shift) % count] for number in first) for shift in range(count)]
    mirrored = [order[::-1] for order in orders] if count % 2 and count > 1 else []
    return orders + mirrored


def task_sets(design: Design, tasks: Sequence[Task]) -> list[list[Task]]:
    """One for each step. The tasks are dealt out in turn, so a list in order of difficulty gives like sets."""
    count = len(design.conditions) if design.kind == "within" else 1
    counted = [task for task in tasks if not task.practice]
    return [counted[number::count] for number in range(count)]


def steps_of(design: Design, tasks: Sequence[Task], *, arm: Arm, rotation: int) -> tuple[Assigned, ...]:
    """What one person does. The practice tasks open the first step."""
    sets = task_sets(design, tasks)
    steps: list[Assigned] = []
    for condition in arm:
        practice = [] if steps else [task for task in tasks if task.practice]
        dealt = sets[(design.conditions.index(condition) + rotation) % len(sets)]
        steps.append(Assigned(condition=condition, tasks=tuple(task.id for task in (*practice, *dealt))))
    return tuple(steps)


def in_their_order(tasks: Sequence[Task], seed: int | None) -> list[Task]:
    """A step's tasks, shuffled but for the practice. A hash gives the same order in every release of Python."""
    if seed is None:
        return list(tasks)
    return sorted(
        tasks,
        key=lambda task: b"" if task.practice else hashlib.sha256(f"{seed} {task.id}".encode()).digest(),
    )


def next_place(design: Design, held: Counter[Place], rng: random.Random) -> Place:
    """The least-filled arm, by lot among equals, and the rotation of the task sets that it has least of."""
    arms, filled = arms_of(design), Counter[Arm]()
    for (arm, _), count in held.items():
        filled[arm] += count
    fewest = min(filled[arm] for arm in arms)
    arm = rng.choice([arm for arm in arms if filled[arm] == fewest])
    # Each arm begins at another rotation, so that one person in each already balances the sets.
    in_turn = [(arms.index(arm) + turn) % len(arm) for turn in range(len(arm))]
    return arm, min(in_turn, key=lambda rotation: held[arm, rotation])


def of_this_design(settings: Settings, enrollments: Iterable[Enrollment]) -> list[Enrollment]:
    """Without those of a pilot whose conditions or tasks are no longer the study's."""
    arms = set(arms_of(settings.design) if settings.design else ())
    tasks = {task.id for task in settings.tasks}

    @cache
    def fits(steps: tuple[Assigned, ...]) -> bool:
        arm = tuple(step.condition for step in steps)
        return arm in arms and all(tasks.issuperset(step.tasks) for step in steps)

    return [enrollment for enrollment in enrollments if fits(enrollment.steps)]


def what_would_unbalance(old: Settings, new: Settings, *, tasks_are_assigned: bool) -> str | None:
    """What, of all that assignments rest on, differs between these settings."""
    if old.design is None:
        return None
    if new.design is None or new.design.kind != old.design.kind:
        return "whether the design is within or between subjects"
    if new.design.conditions != old.design.conditions:
        return "the conditions or their order"
    before, after = ([(task.id, task.practice) for task in settings.tasks] for settings in (old, new))
    # If the app chose the tasks itself, their right answers may still be added.
    if tasks_are_assigned and before != after:
        return "which tasks there are, their order, or which are practice"
    return None

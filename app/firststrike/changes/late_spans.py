"""A span ends after the calls under it, and so may arrive after they are stored. What it says becomes feedback."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from firststrike.model.events.batch import Batch, check_batch
from firststrike.model.events.fields import OUTCOME_FIELDS
from firststrike.model.events.span_notes import STRAY_OUTCOME, LateSpan
from firststrike.store.database import Connection
from firststrike.store.rows import event_log
from firststrike.store.rows.studies import StoredStudy

Json = dict[str, Any]


def feedback_of(connection: Connection, locked: StoredStudy, batch: Batch) -> Batch:
    """For the stored interactions of the traces that the batch has late spans of."""
    calls: dict[str, list[Json]] = defaultdict(list)
    for event in event_log.beginning_with(connection, locked, {span.trace for span in batch.late}):
        if event.type == "interaction":
            calls[event.id[:32]].append(json.loads(event.body))
    feedback = []
    # The innermost first, since the nearest ancestor wins.
    for span in sorted(batch.late, key=lambda span: span.end):
        for interaction, said in _said_of(calls[span.trace], span):
            if (said.keys() & span.verdict) - {"oracle"}:
                batch.dropped[STRAY_OUTCOME.code] -= 1
            name = f"{interaction}-{span.id}"
            feedback.append(
                {"type": "feedback", "id": name, "time": span.end, "interaction": interaction, **said}
            )
    batch.dropped = +batch.dropped
    return check_batch(feedback, locked.settings)


def _said_of(calls: list[Json], span: LateSpan) -> Iterator[tuple[str, Json]]:
    """Each call's id, with what it lacks. It then has that, so that no outer span gives it too."""
    during = [call for call in calls if span.start <= call["time"] <= span.end]
    # As when they come together: the last call that didn't fail, or else the last.
    heir = max(during, key=lambda call: ("error" not in call.get("metadata", ()), call["time"]), default=None)
    # A root is above its calls even if their clocks disagree.
    for call in during or (calls if span.is_root else []):
        # An outcome is taken whole or not at all.
        settled = () if call.keys().isdisjoint(OUTCOME_FIELDS) else OUTCOME_FIELDS
        offered = span.who | span.verdict if call is heir else span.who
        if said := {name: value for name, value in offered.items() if name not in (*call, *settled)}:
            call.update(said)
            yield call["id"], said

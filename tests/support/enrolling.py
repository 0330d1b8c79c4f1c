"""A small study that people enroll in."""

DESIGN = {
    "kind": "within",
    "conditions": ["x", "y"],
    "completion_url": "https://example.org/done?cc=SECRET&id={participant}",
}
TASKS = [
    {"id": "warm", "goal": "Warm up", "practice": True},
    {"id": "one", "goal": "One", "oracle": ["hidden"], "oracle_slots": {"hidden": "hidden"}},
    {"id": "two", "goal": "Two", "oracle": ["hidden"]},
]
FEEL = {
    "key": "feel",
    "low": 1,
    "high": 5,
    "score": "mean",
    "items": [{"key": "q1"}, {"key": "check", "expected": "purple"}],
}


def designed(server, **design):
    return server.new_study(design=DESIGN | design, tasks=TASKS, questionnaires=[FEEL])


def enroll(study, participant, status=200):
    return study.send("enrollments", {"participant": participant}, status)

"""The simulated study that is recorded. It uses every feature that stores something."""

import random

from tests.support.logs import messy_log, said

SETTINGS = {
    "title": "Recorded",
    "top_n": 3,
    "f_beta": 2,
    "timezone": "Asia/Tokyo",
    "criteria": [{"measure": "first_strike", "at_least": 0.1}, {"measure": "latency_p95", "at_most": 100}],
    "situations": ["one", "never"],
    "budget_hours": 20,
    "primary": ["first_strike", "latency_p50"],
    "measures": [{"key": "cost", "field": "metadata.cost", "better": "lower"}],
    "design": {"kind": "within", "conditions": ["x", "y"], "participants": 12},
    "tasks": [
        {"id": "warm-up", "goal": "Try it", "practice": True},
        *(
            {"id": f"t{hour}", "goal": f"Wake at {hour}", "oracle": ["alarm"], "oracle_slots": {"hour": hour}}
            for hour in range(1, 9)
        ),
    ],
    "questionnaires": [
        {
            "key": "feel",
            "low": 1,
            "high": 5,
            "score": "mean",
            "items": [
                {"key": "understood", "text": "It understood me."},
                {"key": "effort", "text": "I had to hunt for words.", "reversed": True},
                {"key": "check", "text": "Choose 2 here.", "expected": 2},
            ],
        }
    ],
}
_MAPPED = ("who=participant", "said=text", "top=candidate_1", "score=score_1", "seconds=latency_s")
# Each file, with the options that it is imported under. No row has an id.
IMPORTED = {
    "sheet.csv": (
        "User;Utterance;When;Predictions;Chosen;RT\n007;grüß dich;25.03.2026 09:00;a|b;b;12,5\n"
        + "008;twin;25.03.2026 09:01;a;a;7\n" * 2,
        [],
    ),
    "mapped.csv": (
        "who,said,time,top,score,gold,seconds,lab\n"
        "009,open it,2026-03-26 10:00,a,0.9,a|b,0.25,north\n009,shut,2026-03-26 10:01,b,91%,[],1,\n",
        [*(f"--map={pair}" for pair in _MAPPED), "--fill=condition=y"],
    ),
    "lines.jsonl": (
        '{"user": "010", "query": "ring", "ts": 1774500000, "n": 3, '
        '"candidates": [{"name": "alarm", "arguments": "{\\"hour\\": 7}"}], "accepted_rank": 1}\n',
        [],
    ),
    "survey.csv": (
        "participant,condition,time,understood,effort,check\np,x,2026-03-27 10:00,4 - Agree,2,2\n",
        ["--questionnaire", "feel"],
    ),
}
LATER = 1_772_400_000


def events():
    """The messy log, with the fields that it lacks."""
    log = messy_log(1, 80)
    for number, event in enumerate(log):
        if "text" in event:
            event |= {"parser_version": f"v{number % 2}", "repertoire_size": 10 * (1 + number % 3)}
        if event.get("candidates"):
            first = {"id": event["candidates"][0], "score": number % 10 / 10, "label": "First"}
            event["candidates"][0] = first
    parse = {"id": "a", "tree": "(S (NP (N tea)) (V cools))"}
    gold = "(S (NP (N tea)) (VP (V cools)))"
    return [
        *log,
        said(id="tree", time=LATER, candidates=[parse], oracle_tree=gold, metadata={"words": [2]}),
        *_tool_calls(),
        said("erased", id="gone", time=LATER),
    ]


def _tool_calls():
    openai = {"id": "call_1", "type": "function", "function": {"name": "alarm", "arguments": '{"hour": 7}'}}
    anthropic = {"type": "tool_use", "id": "toolu_1", "name": "route", "input": {"via": ["Köln", "Bonn"]}}
    both = {"calls": [openai, anthropic]}
    changed = {"name": "alarm", "arguments": {"hour": 8, "sound": {"name": "bell"}}}
    in_metadata = {"oracle_slots": {"hour": 7, "day": 1}, "candidates.slots": {"1": {"hour": 7}}, "lab": "a"}
    return [
        said("q", id="call", time=LATER, candidates=[anthropic, openai], accepted="call_1", oracle=openai),
        said("q", id="calls", time=LATER + 1, candidates=[both], oracle=both),
        said("q", id="changed", time=LATER + 2, candidates=[openai], accepted=changed, oracle=changed),
        # ffd9004 scores these, although they are in the metadata.
        said("r", id="kept", time=LATER, candidates=["alarm"], oracle=["alarm"], metadata=in_metadata),
        said("q", id="broken", time=LATER + 3, candidates=[{"name": "alarm", "arguments": "{"}]),
    ]


def _take_part(study, name, rng):
    events, time = [], LATER + 1000 * int(name[1:])
    for step in study.send("enrollments", {"participant": name})["steps"]:
        who = {"participant": name, "condition": step["condition"]}
        for task in step["tasks"]:
            fields = who | {"task": task["id"], "started": time, "metadata": {"device": name[-1] < "4"}}
            while rng.random() < (0.2 if step["condition"] == "y" else 0.4):
                time += rng.randint(2, 20)
                events.append(fields | {"text": "um", "time": time, "candidates": ["a"], "outcome": "reject"})
            time += rng.randint(2, 20)
            hour = task["id"][1:] if rng.random() < 0.8 else "noon"
            offered = [{"id": "alarm", "slots": {"hour": hour}}]
            last = {"text": task["goal"], "time": time, "candidates": offered, "accepted": "alarm"}
            fields["metadata"] = fields["metadata"] | {"cost": rng.randint(1, 9) / 100}
            events.append(fields | last | {"latency_ms": rng.randint(50, 900)})
        answers = {"understood": rng.randint(1, 5), "effort": rng.randint(1, 5), "check": 2, "why": "Fun"}
        events.append(who | {"type": "answers", "time": time, "questionnaire": "feel", "answers": answers})
    assert study.post(events)["rejected"] == []


def _label(study):
    labels = [
        {"interaction": f"i{number}", "labeler": name, "oracle": ["abc"[number * step % 3]], "time": 1.8e9}
        for number in range(12)
        for name, step in (("first", 1), ("second", 4 if number % 4 else 2))
    ]
    rulings = [labels[place] | {"role": "adjudicator", "oracle": ["d"]} for place in (0, 8, 16)]
    slots = labels[0] | {"interaction": "call", "oracle": ["route"], "oracle_slots": {"via": "Bonn"}}
    study.send("labels", [*labels, *rulings, slots])
    # One takes back only the label, one only the ruling, and one both.
    withdrawal = {"labeler": "first", "status": "withdrawn", "time": 1.81e9}
    roles = {"i0": {"role": "labeler"}, "i4": {"role": "adjudicator"}, "i8": {}}
    study.send("labels", [withdrawal | {"interaction": name} | role for name, role in roles.items()])


def fill(study):
    install, rng = study.server.install, random.Random(1)
    study.post([*events(), {"text": "refused", "latency_ms": -1}])
    for number in range(9):
        _take_part(study, f"e{number}", rng)
        if number:
            study.send("completions", {"participant": f"e{number}"})
    for name, (content, options) in IMPORTED.items():
        install.run("import", study.slug, install.write(name, content), *options)
    install.run("import-repertoire", study.slug, install.write("all.csv", "id,description\nz,The last\n"))
    _label(study)
    study.send("tags", {"interaction": "i3", "tags": ["typo"]}, method="PUT")
    study.send("exclusions", {"participant": "s", "from": "2026-03-01T19:00", "reason": "pilot"}, 201)
    study.send("exclusions", {"where": {"participant": "e0"}, "reason": "never finished"}, 201)
    study.send("costs", {"date": "2026-03-01", "hours": 4, "representations": 8, "note": "start"}, 201)
    study.send("participants/erased", None, method="DELETE")
    parser = (
        "def parse(text):\n    return [{'id': 'alarm', 'slots': {'hour': text[-1]}}, 'abc'[len(text) % 3]]\n"
    )
    install.write("guess.py", parser)
    install.run("replay", study.slug, "--name", "guess", "--parser", "guess.py:parse")

from datetime import UTC, datetime

from firststrike.log import decoding, schema
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from tests.support.logs import analysis_of, messy_log, said, select

STORED = (
    '{"seq":4,"type":"interaction","id":"i","time":"2026-03-01T09:30:00.250000Z","participant":"p","text":"é",'
    '"candidates":[{"id":"a","score":0.5,"tree":"(S (NP (N tea)) (V cools))"},'
    '{"id":"b","slots":{"y":[1,1.0],"x":" é"}},{"id":"a"}],'
    '"accepted_rank":2,"latency_ms":12.5,"oracle":["b","a","b"],"oracle_slots":{},'
    '"oracle_tree":"(S (NP (N tea)) (VP (V cools)))","metadata":{"app":{"beta":true},"huge":1000000000000000000000000}}'
)
# Worked by hand. Databases keep decoded events: if this has to change, raise the version, and enter it here.
GOLDEN = {
    7: {
        "seq": 4,
        "stored_bytes": len(STORED.encode()),
        "type": "interaction",
        "id": "i",
        "time": datetime(2026, 3, 1, 9, 30, 0, 250_000, UTC),
        "participant": "p",
        "text": "é",
        "candidates": ["a", "b", "a"],
        "accepted_rank": 2,
        "latency_ms": 12.5,
        "oracle": ["b", "a"],
        "candidate_slots": [None, 'x\x1fé\x1ey\x1f1\x1ey\x1f1\x1f2\x1d{"x":"é","y":["1","1"]}', None],
        "oracle_slots": "",
        "metadata_names": ["metadata.app.beta", "metadata.huge"],
        "metadata_values": ["true", "1000000000000000000000000"],
        "top_score": 0.5,
        "candidate_count": 2,
        "tree_length": 2,
        "tree_gold": 3,
        "tree_parsed": 1,
        "tree_test": 2,
        "tree_matched": 2,
        "tree_matched_spans": 2,
        "tree_exact_rank": 0,
        "tree_found": ["NP", "S"],
        "tree_missing": ["VP"],
        "tree_extra": [],
        "tree_rooted": False,
        "tree_unreadable": False,
    }
}


def test_an_event_decodes_as_its_decoding_version_says():
    (row,) = decoding.decode([STORED]).to_dicts()
    assert {name: value for name, value in row.items() if value is not None} == GOLDEN[
        decoding.DECODING_VERSION
    ]


def test_the_derived_table_has_exactly_the_declared_columns():
    frame = select(messy_log(1)).interactions
    coding = frame.schema["condition"]
    assert dict(frame.schema) == {
        name: schema.with_coding(dtype, coding) for name, dtype in schema.INTERACTIONS.items()
    }


def test_a_study_with_no_responses_has_the_columns_of_one_with_some():
    rating = {"type": "rating", "participant": "p", "speed_rating": 1}
    answers = {"type": "answers", "participant": "p", "questionnaire": "q", "answers": {"a": 1}}

    def columns(events):
        log = analysis_of(events).log
        frames = (log.ratings, log.answers, log.items, log.trials)
        # Each log has its own coding.
        return [{name: dtype.base_type() for name, dtype in frame.schema.items()} for frame in frames]

    assert columns([]) == columns([rating, answers, said(TRIAL_PARTICIPANT)])

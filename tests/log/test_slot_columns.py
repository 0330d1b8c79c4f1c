from firststrike.log.derived import ranks
from tests.support.logs import analysis_of, said


def test_the_right_frames_rank_is_found_in_every_part_of_a_large_study(monkeypatch):
    monkeypatch.setattr(ranks, "_ROWS_AT_ONCE", 2)
    offered = [{"id": "alarm", "slots": {"hour": 7}}, {"id": "alarm"}, {"id": "alarm", "slots": {"hour": 9}}]
    right = [{"hour": 9}, {"hour": 8}, {}, {"hour": 7}, {"hour": 9}]
    analysis = analysis_of(
        [said(candidates=offered, oracle=["alarm"], oracle_slots=slots) for slots in right]
    )
    # By hand: the place of each in `offered`.
    assert analysis.judged["first_frame_rank"].to_list() == [3, None, 2, 1, 3]


def test_slots_in_the_metadata_are_a_dimension_and_are_not_scored():
    offered = [{"id": "a", "slots": {"time": 7}}]
    log = analysis_of([said(candidates=offered, oracle=["a"], metadata={"oracle_slots": {"time": 7}})]).log
    assert (log.has_any("oracle_slots"), log.metadata.names()) == (False, ["metadata.oracle_slots.time"])

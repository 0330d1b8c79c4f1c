from hypothesis import given
from hypothesis import strategies as st

from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.model.annotations import Label

LABELS = st.builds(
    Label,
    interaction=st.sampled_from("ij"),
    labeler=st.sampled_from("xyz"),
    oracle=st.sampled_from([(), ("a",), ("b",)]),
    status=st.sampled_from(["labeled", "labeled", "cannot_judge", "withdrawn"]),
    role=st.sampled_from(["labeler", "labeler", "adjudicator"]),
    time=st.sampled_from("123"),
)


@given(st.lists(st.lists(LABELS, max_size=4), max_size=5))
def test_labels_added_in_steps_end_as_those_added_at_once(steps):
    grown = Labels()
    for new in steps:
        grown = grown.extended(new)
    whole = Labels().extended([label for new in steps for label in new])
    assert (list(grown.every), grown.standing) == (list(whole.every), whole.standing)
    assert grown.verdicts.sort("id").equals(whole.verdicts.sort("id"))

"""Which labels a request or a file comes to. Counts are by hand."""

from tests.support.logs import said


def label(labeler, oracle, **fields):
    return {
        "labeler": labeler,
        "oracle": oracle,
        **({"interaction": "i"} if "text" not in fields else {}),
        **fields,
    }


def test_a_text_that_is_labeled_on_many_rows_gives_each_interaction_one_label(study):
    study.post([said(text="same")] * 500)
    rows = [label("ann", ["a"], text="same")] * 500
    assert [study.send("labels", rows)["stored"] for _ in range(2)] == [500, 0]


def test_a_text_with_two_answers_is_named_and_gets_neither(study):
    study.post([said(text="same")] * 500 + [said(text="other")])
    reply = study.send(
        "labels",
        [*[label("ann", [name], text="same") for name in "ab"] * 250, label("ann", [], text="other")],
    )
    assert (reply["stored"], {problem["code"] for problem in reply["rejected"]}) == (1, {"conflict"})
    assert "'same' conflicting answers, ['a'] and ['b']" in reply["rejected"][0]["message"]


def test_the_more_precise_row_counts(study):
    study.post([said(id="i", text="same"), said(text="same", situation="s"), said(text="same")])
    rows = [
        label("ann", ["id"]),
        label("ann", ["situation"], text="same", situation="s"),
        label("ann", ["text"], text="same"),
    ]
    assert study.send("labels", rows)["stored"] == 3
    assert [row["oracle"] for row in study.table("interactions.csv")] == [
        '["id"]',
        '["situation"]',
        '["text"]',
    ]


def test_a_change_of_mind_within_one_list_adds_nothing_when_sent_again(study):
    study.post(said(id="i"))
    rows = [label("ann", ["a"]), label("ann", ["b"])]
    assert [study.send("labels", rows)["stored"] for _ in range(2)] == [2, 0]


def test_a_name_in_another_case_or_spacing_is_the_same_voter(study):
    study.post(said(id="i"))
    for name in ("Ann", "Ann ", " ann"):
        study.send("labels", [label(name, [name])])
    assert study.get("agreement").json()["labelers"] == {"Ann": 1}


def test_a_ruling_leaves_its_authors_own_label_standing(study):
    study.post(said(id="i"))
    study.send("labels", [label("ann", ["a"]), label("bo", ["b"])])
    study.send("labels", [label("ann", None, status="cannot_judge", role="adjudicator")])
    assert study.report()["labeling"] == {"labeled": 0, "share": 0, "disputed": 1}


def test_withdrawing_twice_takes_the_label_and_not_the_ruling(study):
    study.post(said(id="i"))
    study.send("labels", [label("ann", ["a"]), label("ann", ["b"], role="adjudicator")])
    for _ in range(2):
        study.send("labels", [label("ann", None, status="withdrawn", role="labeler")])
    assert study.table("interactions.csv")[0]["oracle"] == '["b"]'


def test_a_withdrawal_with_no_role_is_of_a_lone_ruling(study):
    study.post(said(id="i"))
    for sent in (label("ann", ["b"], role="adjudicator"), label("ann", None, status="withdrawn")):
        assert study.send("labels", [sent])["stored"] == 1
    assert study.report()["labeling"]["labeled"] == 0


def test_a_withdrawal_with_no_role_is_of_both_and_adds_nothing_when_sent_again(study):
    study.post(said(id="i"))
    study.send("labels", [label("ann", ["a"]), label("ann", ["b"], role="adjudicator")])
    assert [study.send("labels", [label("ann", None, status="withdrawn")])["stored"] for _ in range(2)] == [
        2,
        0,
    ]
    assert study.report()["labeling"]["labeled"] == 0


def test_two_answers_at_two_times_are_a_change_of_mind(study):
    study.post(said(text="same"))
    study.send("labels", [label("ann", [day], text="same", time=f"2026-03-{day}") for day in ("02", "01")])
    assert study.table("interactions.csv")[0]["oracle"] == '["02"]'


def test_withdrawing_a_file_restores_the_label_that_it_replaced(study):
    study.post(said(id="i"))
    study.send("labels", [label("ann", ["good"])])
    install = study.server.install
    upload = ("import-labels", study.slug, install.write("bad.csv", "id,oracle\ni,bad\n"), "--labeler", "ann")
    install.run(*upload)
    install.run(*upload, "--withdraw")
    assert study.table("interactions.csv")[0]["oracle"] == '["good"]'

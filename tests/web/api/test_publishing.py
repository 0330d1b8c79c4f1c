import io
import json
import zipfile

import pytest
from playwright.sync_api import expect
from pytest import approx
from scipy import stats

from firststrike.reports.document.latex import latex_text
from firststrike.reports.document.text_table import markdown_text
from tests.support.logs import messy_log, said
from tests.support.servers import Install


def test_conditions_without_participants_are_paired_by_input(hint3):
    compared = hint3.get("compare", baseline="bert").json()
    row = next(
        row for row in compared["rows"] if (row["metric"], row["condition"]) == ("accuracy", "dialogflow")
    )
    right = [
        [[c["id"] for c in e["candidates"][:1]] == e["oracle"] for e in hint3.events(condition=name)]
        for name in ("dialogflow", "bert")
    ]
    expected = stats.ttest_rel(*([int(hit) for hit in side] for side in right)).confidence_interval()
    # A few texts repeat and so share a cluster, which the plain test ignores.
    assert (row["design"], row["low"], row["high"]) == approx(("within", *expected), abs=0.005)
    unsettled = [row["sentence"] for row in compared["rows"] if (row["p_holm"] or 0) > 0.05]
    assert unsettled
    assert all("don't settle" in sentence and "same" not in sentence for sentence in unsettled)
    assert "nobody" in hint3.get("compare", 422, baseline="nobody").json()["message"]
    assert (
        json.loads(
            hint3.server.install.run("compare", "hint3", "--baseline", "bert", "--format", "json").stdout
        )
        == compared
    )


def test_weighting_by_participant_is_the_mean_of_their_own_values(vox):
    own = [float(row["first_strike"]) for row in vox.table("participants.csv")]
    weighted = vox.values(weight="participant")["first_strike"]
    assert weighted == approx(sum(own) / 61)
    assert round(weighted, 2) == 0.62


def test_the_scorecard_and_its_check(server):
    study = server.new_study(
        criteria=[{"measure": "first_strike", "at_least": 0.5}], situations=["easy", "never"], closed=True
    )
    plan = (("easy", 9, "accept"), ("hard", 99, "give_up"))
    study.post(
        [
            said(f"p{n}", situation=name, repertoire_size=size, outcome=end)
            for n in range(12)
            for name, size, end in plan
        ]
    )
    verdicts = [(*row["group"].values(), row["verdict"]) for row in study.get("scorecard").json()["rows"]]
    assert verdicts == [
        ("too_few_data",),
        ("easy", "met"),
        ("hard", "not_met"),
        ("never", "untested"),
        (9, "met"),
        (99, "not_met"),
    ]
    assert "situation: hard" in server.install.run("report", study.slug, "--check", status=1).stderr
    server.install.run("report", study.slug, "--check", "--situation", "easy")
    for bad in (
        {"measure": "nope", "at_least": 1},
        {"measure": "first_strike", "at_least": 80},
        {"measure": "mrr"},
    ):
        study.send("", {"criteria": [bad]}, 422, "PATCH")


def test_costs(server):
    study = server.new_study(budget_hours=20)
    study.post(
        [
            said(condition="c", time=f"2026-03-0{day}", candidates=["a"], oracle=[right])
            for day, right in ((1, "b"), (5, "a"))
        ]
    )
    study.send("costs", {"date": "2026-03-01", "hours": 4}, 201)
    entry = study.send(
        "costs", {"date": "2026-03-05", "condition": "c", "hours": 6, "representations": 5}, 201
    )
    spent = study.get("costs").json()
    assert (spent["hours_per_representation"], spent["share_of_budget"]) == (2, 0.5)
    assert [
        line.split(",")[1:3] for line in study.html("scale-up", csv="accuracy-against-hours").splitlines()[1:]
    ] == [["4.0", "0.0"], ["10.0", "1.0"]]
    study.send(f"costs/{entry['id']}", None, 204, "DELETE")
    assert study.get("costs").json()["hours"] == 4


def test_exclusions_are_honored_everywhere_say_so_and_can_be_lifted(server, study):
    events = messy_log(1)
    study.post(events)
    before, without = study.report(), server.new_study()
    without.post([event for event in events if event.get("participant") != "p"])
    made = study.send("exclusions", {"participant": "p", "reason": "pilot"}, 201)
    assert study.values() == approx(without.values())
    assert study.report()["exclusions"]["excluded"]["participants"] == 1
    for name in ("interactions", "negotiations", "candidates", "participants", "ratings"):
        rows = study.table(f"{name}.csv")
        assert ("p" in {row["participant"] for row in rows}, rows[0]["exclusions_applied"]) == (False, "1")
    assert all(
        "Exclusions leave out" in text
        for text in (study.html(), study.html("speed"), study.get("report.csv").text)
    )
    assert len(study.events()) == len(events)
    study.send(f"exclusions/{made['id']}", None, 204, "DELETE")
    assert study.report() == before
    study.send("exclusions", {"reason": "everyone"}, 422)


def test_the_forms(tab, study):
    study.post(
        [
            said(time="2026-03-01T09:00Z", outcome="accept"),
            said("q", time="2026-03-02T09:00Z", outcome="accept"),
        ]
    )
    page = tab.open(f"{study.url}/exclusions")
    page.get_by_label("Before").fill("2026-03-02T09:00")
    page.get_by_label("Reason").fill("practice")
    page.keyboard.press("Enter")
    expect(page.locator("#flow tr", has_text="Analyzed")).to_have_text("Analyzed111")
    page.get_by_role("button", name="Lift").click()
    page.get_by_role("button", name="Yes, go on").click()
    expect(page.locator("#flow tr", has_text="Analyzed")).to_have_text("Analyzed222")
    tab.open(f"{study.url}/scale-up").get_by_label("Target").fill("80")
    page.keyboard.press("Enter")
    expect(page.locator("#scorecard")).to_contain_text("First strike ≥ 80.0%")
    page.get_by_label("Date", exact=True).fill("2026-03-01")
    page.get_by_label("Hours worked").fill("2.5")
    page.keyboard.press("Enter")
    expect(page.locator("#costs .value").first).to_have_text("2.5")


@pytest.mark.slow
def test_the_report_works_offline_and_keeps_users_text_as_text(tab, server, tmp_path):
    name = r"</script><b>50% & \input{x}_|"
    study = server.new_study(title=name, top_n=3, idle_timeout_s=77)
    study.post(
        [event | {"condition": name} if event.get("condition") == "y" else event for event in messy_log(1)]
    )
    server.install.run("paper", study.slug, "-o", tmp_path)
    tab.context.set_offline(True)
    tab.page.goto((tmp_path / "report.html").as_uri())
    page = tab.drawn()
    assert (page.inner_text("h1"), page.locator(".plot").count() > 3) == (name, True)
    assert {"Participants", "Accuracy", "Transparency"} <= set(page.locator("main > h3").all_inner_texts())
    assert all(
        words in (tmp_path / "methods.txt").read_text() for words in ("n = 3", "after 77 s", "4 participants")
    )
    assert latex_text(name) in (tmp_path / "tables.tex").read_text()
    assert markdown_text(name) in (tmp_path / "tables.md").read_text()
    assert "tables.tex" in zipfile.ZipFile(io.BytesIO(study.get("paper.zip").content)).namelist()


@pytest.mark.slow
def test_a_bundle_gives_identical_numbers_in_another_database(demo, tmp_path):
    other = Install(tmp_path, f"sqlite:///{tmp_path}/other.db")
    bundle = other.write("bundle.zip", demo.get("bundle.zip", condition="keywords").content)
    other.run("import", "demo", bundle)
    assert "0 stored" in other.run("import", "demo", bundle).stdout
    try:
        copy = other.serve().study("demo")
        for route in ("report", "compare", "scorecard", "agreement", "replays", "labels", "events.jsonl"):
            for oracle in ("labels", "accepted"):
                assert copy.get(route, oracle=oracle).content == demo.get(route, oracle=oracle).content, route
        assert copy.get("costs").json()["hours"] == demo.get("costs").json()["hours"] > 0
    finally:
        other.close()


@pytest.mark.parametrize(
    ("member", "old", "new", "cause"),
    [
        ("events.jsonl", b"accept", b"reject", "checksum"),
        ("firststrike-bundle.json", b'"format": 2', b'"format": 3', "Upgrade"),
    ],
)
def test_a_changed_or_newer_bundle_is_refused(study, install, member, old, new, cause):
    study.post(said(outcome="accept"))
    original = zipfile.ZipFile(io.BytesIO(study.get("bundle.zip").content))
    with zipfile.ZipFile(install.folder / "bundle.zip", "w") as changed:
        for name in original.namelist():
            changed.writestr(
                name, original.read(name).replace(old, new) if name == member else original.read(name)
            )
    assert cause in install.run("import", "s", "bundle.zip", status=1).stderr
    assert "no study" in install.run("report", "s", status=1).stderr

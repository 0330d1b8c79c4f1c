"""Walks every form: each is sent twice at once, again as a reload, and again from a tab that has grown old."""

import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

from firststrike.web.pages.navigation import TABS
from tests.support.database import every_row
from tests.support.logs import said
from tests.support.routes import every_route
from tests.support.servers import wait_for

# What a person types, by the field's name. A field that is not here keeps what the page put in it.
TYPED = {
    "title": "A new title",
    "name": "someone",
    "by": "judge",
    "labeler": "uploader",
    "tags": "typo",
    "reason": "pilot",
    "participant": "q",
    "again": "q",
    "confirm": "s",
    "target": "80",
    "situations": "billing",
    "date": "2026-03-01",
    "hours": "2",
    "metadata_key": "tokens",
    "conditions": "x\ny",
    "id": "typed",
    "goal": "A goal",
}
FILES = {
    "import": "text\nuploaded\n",
    "task-file": "id,goal\nuploaded,A goal\n",
    "label": "id,oracle\ni0,c\n",
    "preview": "id,description\nc,See\n",
}
CRITERIA = [{"measure": key, "at_least": 0.5} for key in ("completion", "accuracy", "coverage")]
COUNTERS = ("annotations", "erasures")


class Submission(NamedTuple):
    action: str
    fields: dict
    has_a_file: bool
    question: str | None

    def send(self, http):
        files = (
            {"file": ("a.csv", FILES[urlsplit(self.action).path.rpartition("/")[2]])}
            if self.has_a_file
            else None
        )
        return http.post(self.action, data=self.fields, files=files, follow_redirects=True)


class Forms(HTMLParser):
    """A submission for each button of each form that posts."""

    def __init__(self, html):
        super().__init__()
        self.submissions, self._action, self._select = [], None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value") or ""
        if tag == "form":
            self._action = given["action"] if given.get("method") == "post" else None
            self._fields, self._buttons, self._has_a_file = {}, [], False
            self._question = given.get("data-confirm")
        elif not self._action:
            return
        elif given.get("type") == "file":
            self._has_a_file = True
        elif tag in ("input", "textarea") and name:
            self._fields[name] = TYPED.get(name, value)
        elif tag == "select":
            self._select = name
        elif tag == "option" and self._select and (self._select not in self._fields or "selected" in given):
            self._fields[self._select] = given.get("value")
        elif tag == "button" and not given.keys() & {"disabled", "formmethod"}:
            self._buttons.append(({name: value} if name else {}, given.get("data-confirm", self._question)))

    def handle_data(self, data):
        if self._select and self._fields.get(self._select, "") is None:
            self._fields[self._select] = data

    def handle_endtag(self, tag):
        if tag == "select":
            self._select = None
        if tag == "form" and self._action:
            self.submissions += [
                Submission(self._action, self._fields | button, self._has_a_file, question)
                for button, question in self._buttons
            ]
            self._action = None


@pytest.fixture
def used(install):
    """A study on which every form shows."""
    study = install.serve().new_study(
        slug="s",
        criteria=CRITERIA,
        measures=[{"key": "cost", "field": "metadata.cost"}],
        tasks=[{"id": "old"}],
    )
    study.post([said("pq"[n == 3], id=f"i{n}", candidates=["a", "b"], accepted="a") for n in range(4)])
    study.post(said(latency_ms=-1), 422)
    labels = [{"interaction": f"i{n}", "labeler": name, "oracle": [name]} for n in range(2) for name in "ab"]
    study.send(
        "labels", [*labels, {"interaction": "i1", "labeler": "j", "oracle": ["a"], "role": "adjudicator"}]
    )
    study.send("exclusions", {"session": "none", "reason": "pilot"}, 201)
    study.send("costs", {"date": "2026-03-01", "hours": 1}, 201)
    study.send("keys", {"name": "reader", "role": "viewer"}, 201)
    install.write("echo.py", "def parse(text): return text")
    install.run("replay", "s", "--name", "echo", "--parser", "echo:parse")
    install.run("import-repertoire", "s", install.write("ids.csv", "id,description\na,Ay\n"))
    install.run("import", "s", install.write("log.csv", "text\nimported\n"))
    return study


def state(install):
    rows = every_row(install)
    rows["studies"] = [
        {name: value for name, value in row.items() if name not in COUNTERS} for row in rows["studies"]
    ]
    return rows


def sizes(rows):
    return {name: len(table) for name, table in rows.items()}


def next_steps(submission, replies):
    """An upload answers with a further form: to confirm it, or to take it back."""
    if not submission.has_a_file or submission.fields.get("action") == "store":
        return []
    offered = (form for reply in replies for form in Forms(reply.text).submissions)
    return [
        form
        for form in offered
        if form.fields.keys() & {"described", "labels"} or form.fields.get("action") == "store"
    ][:1]


@pytest.mark.slow
def test_every_form_is_safe_to_send_again(used, install):
    pages = [used.http.get("/").text, *(used.html(path) for path in [*TABS, "negotiations/1"])]
    waiting = [submission for page in pages for submission in Forms(page).submissions]
    deletion = next(submission for submission in waiting if "confirm" in submission.fields)
    waiting.remove(deletion)
    # Nobody can be excluded once they are erased.
    waiting.sort(key=lambda submission: "again" in submission.fields)
    sent = []
    while waiting:
        submission = waiting.pop(0)
        before = state(install)
        with ThreadPoolExecutor(2) as pool:
            replies = list(pool.map(submission.send, [used.http] * 2))
        after = state(install)
        replies.append(submission.send(used.http))
        assert [reply.status_code for reply in replies] == [200] * 3, submission
        assert state(install) == after, submission
        # Erasing someone, and taking back an input's rulings, rightly change several rows.
        if not submission.fields.keys() & {"again", "take_back"}:
            changes = [
                abs(count - sizes(before)[name])
                for name, count in sizes(after).items()
                if name != "run_results"
            ]
            assert max(changes) <= 1, submission
        sent.append(submission)
        waiting += next_steps(submission, replies)

    in_the_end = state(install)
    for submission in sent:
        assert submission.send(used.http).status_code == 200, submission
        assert state(install) == in_the_end, submission
    assert [deletion.send(used.http).status_code for _ in range(2)] == [200, 200]

    walked = {re.sub(r"/\d+/", "/N/", urlsplit(submission.action).path) for submission in (*sent, deletion)}
    # An enrollment would fix the design, so freeing a place has a test of its own.
    walked.add("/studies/s/participants/free")
    routes = (
        route.path for route in every_route() if "POST" in route.methods and route.path.startswith("/studies")
    )
    assert walked == {re.sub(r"\{.*?\}", "N", path.replace("{study}", "s")) for path in routes}


def holdings(study, install):
    """How many records and entries of settings there are, of each kind."""
    settings = study.http.get(study.path).json()
    return sizes(state(install)) | sizes(
        {name: held for name, held in settings.items() if isinstance(held, list)}
    )


@pytest.mark.slow
def test_every_form_says_what_it_did_and_asks_before_it_destroys(used, install):
    more = {
        "primary": ["completion"],
        "questionnaires": [{"key": "q", "items": [{"key": "a", "type": "text"}]}],
    }
    used.send("", more, method="PATCH")
    forms = [form for path in [*TABS, "negotiations/1"] for form in Forms(used.html(path)).submissions]
    # Erasing and deleting ask for a name to be typed. A preview stores nothing, and is its own answer.
    forms = [form for form in forms if not form.fields.keys() & {"again", "confirm"}]
    destroyers = []
    for form in forms:
        before = holdings(used, install)
        reply = form.send(used.http)
        is_a_preview = form.fields.get("action") == "preview" or "/preview?" in form.action
        assert is_a_preview or 'id="message"' in reply.text, form
        if any(count < before[name] for name, count in holdings(used, install).items()):
            destroyers.append(form)
    assert len(destroyers) >= 10
    assert [form for form in destroyers if not form.question] == []


def test_no_two_views_of_a_page_share_a_token(used):
    views = [" ".join(used.html(path) for path in TABS) for _ in range(2)]
    first, second = (set(re.findall(r"once=([\w-]+)", view)) for view in views)
    assert first
    assert not first & second


def only(study, path, field):
    return next(
        submission for submission in Forms(study.html(path)).submissions if field in submission.fields
    )


def test_a_key_that_is_made_twice_shows_the_same_secret_twice(study):
    form = only(study, "settings", "role")
    secrets = {re.search(r'id="issued">(\w+)', form.send(study.http).text)[1] for _ in range(2)}
    assert (len(secrets), len(study.get("keys").json())) == (1, 1)


def test_an_old_tab_undoes_no_newer_setting(study):
    form = only(study, "settings", "top_n")
    study.send("", {"top_n": 3}, method="PATCH")
    form.send(study.http)
    assert study.http.get(study.path).json().items() >= {"title": TYPED["title"], "top_n": 3}.items()


def test_an_old_tab_removes_the_criterion_that_it_shows(server):
    study = server.new_study(criteria=CRITERIA)
    study.post(said())
    form = only(study, "scale-up", "remove-criterion")
    study.send("", {"criteria": CRITERIA[::-1]}, method="PATCH")
    form.send(study.http)
    assert [kept["measure"] for kept in study.http.get(study.path).json()["criteria"]] == [
        "coverage",
        "accuracy",
    ]


def test_an_old_tab_cannot_delete_a_newer_study_of_the_same_name(install):
    server = install.serve()
    form = only(server.new_study(slug="s"), "settings", "confirm")
    form.send(server.http)
    server.new_study(slug="s")
    assert form.send(server.http).status_code == 409


def test_a_form_on_an_anonymous_page_leads_back_to_one(study):
    study.send("exclusions", {"participant": "p", "reason": "pilot"}, 201)
    (lift,) = Forms(study.html("exclusions", anonymous="true")).submissions
    assert lift.send(study.http).url.params["anonymous"] == "true"


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("keys", {"name": "a", "role": "viewer"}),
        ("exclusions", {"participant": "p", "reason": "pilot"}),
        ("costs", {"date": "2026-03-01", "hours": 1}),
    ],
)
def test_an_id_is_never_used_again(study, route, body):
    first = study.send(route, body, 201)["id"]
    study.send(f"{route}/{first}", None, 204, "DELETE")
    assert study.send(route, body, 201)["id"] != first


def test_a_double_click_in_the_playground_is_one_attempt(demo, tab):
    page = tab.open(f"{demo.server.url}/playground")
    page.get_by_label("What you say").fill("qqq twice clicked")
    page.get_by_role("button", name="Say it").dblclick()
    page.get_by_role("button", name="Give up").dblclick()
    playground = demo.server.study("playground")
    wait_for(lambda: "give_up" in [row["outcome"] for row in playground.table("interactions.csv")])
    assert [
        row["outcome"] for row in playground.table("interactions.csv") if "twice clicked" in row["text"]
    ] == ["give_up"]


def test_one_exclusion_from_two_tabs_is_one(study):
    for _ in range(2):
        only(study, "exclusions", "reason").send(study.http)
    assert len(study.get("exclusions").json()["exclusions"]) == 1


def test_one_exclusion_that_is_posted_twice_is_one(study):
    first, second = (study.send("exclusions", {"participant": "p", "reason": "pilot"}, 201) for _ in range(2))
    assert (first, len(study.get("exclusions").json()["exclusions"])) == (second, 1)


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("participants/exclude", "who"),
        ("label/undo", "labels"),
        ("label/repertoire", "described"),
        ("agreement", "ruling"),
    ],
)
def test_a_damaged_form_is_refused(study, path, field):
    for damaged in ("", "{", "null", "[" * 100_000):
        assert study.http.post(f"{study.page}/{path}", data={field: damaged}).status_code == 422


def test_taking_an_upload_back_spares_a_newer_label(study):
    study.post(said(id="i0"))
    uploaded = only(study, "label", "labeler").send(study.http)
    study.send("labels", [{"interaction": "i0", "labeler": TYPED["labeler"], "oracle": ["newer"]}])
    next(form for form in Forms(uploaded.text).submissions if "labels" in form.fields).send(study.http)
    assert study.table("interactions.csv")[0]["oracle"] == '["newer"]'


def test_an_old_queue_cannot_label_a_newer_study_of_the_same_name(install, tab):
    server = install.serve()
    old = server.new_study(slug="s")
    old.post(said(id="i0"))
    page = tab.open(f"{server.url}{old.page}/label?labeler=ann")
    page.locator("#item").wait_for()
    old.send("", None, 204, "DELETE")
    new = server.new_study(slug="s")
    new.post(said(id="i0"))
    page.keyboard.press("n")
    page.get_by_text("an earlier study").wait_for()
    tab.expect_failed_requests()
    assert new.get("labels").json() == []

"""Forms take what people type, and pages answer in plain sentences."""

import re

import pytest
from bs4 import BeautifulSoup

from firststrike.web.pages.navigation import TABS
from tests.support.logs import said
from tests.support.pages import listed, page_of, words
from tests.web.pages.test_forms import Forms

# A command's flag, a path into a document, or one of pydantic's messages.
JARGON = re.compile(
    r"(?<!\S)--[a-z]+|\b[a-z_]+\.\d+\.[a-z_]+|Input should|Field required|Value error|String should"
)


def send(study, path, **fields):
    """The page's form that has all these fields."""
    form = next(form for form in Forms(study.html(path)).submissions if fields.keys() <= form.fields.keys())
    return BeautifulSoup(form._replace(fields=form.fields | fields).send(study.http).text, "html.parser")


def alert(page):
    return words(page.select_one("[role=alert]"))


@pytest.fixture
def begun(study):
    study.post(said(id="i", text="open the door", outcome="accept", latency_ms=100))
    return study


@pytest.mark.parametrize("path", TABS)
def test_no_page_of_the_demo_shows_a_flag_or_a_field_path(demo, path):
    main = page_of(demo, path).main
    for code in main.select("pre, code, script"):
        code.decompose()
    assert JARGON.findall(words(main)) == []


@pytest.mark.parametrize("typed", ["-5", "x" * 3000])
@pytest.mark.parametrize("path", ["settings", "design", "scale-up", "exclusions"])
def test_no_form_answers_in_the_validators_words(begun, path, typed):
    forms = [form for form in Forms(begun.html(path)).submissions if not form.has_a_file]
    refusals = []
    for form in forms:
        for name in (name for name in form.fields if not name.startswith("was:")):
            reply = form._replace(fields=form.fields | {"confirm": "", name: typed}).send(begun.http)
            assert reply.status_code < 500, name
            if reply.status_code >= 400:
                refusals += re.findall(r'role="alert">(.*?)<', reply.text) or [reply.text]
    assert refusals
    assert [refusal for refusal in refusals if JARGON.search(refusal)] == []


def test_a_bad_setting_is_marked_and_explained(study):
    page = send(study, "settings", top_n="0")
    field = page.select_one("[name=top_n][aria-invalid][autofocus]")
    assert words(page.find(id=field["aria-describedby"])) == "“Candidates shown (top n)” must be at least 1."


def test_dates_the_wrong_way_round_are_explained_beside_them(begun):
    page = page_of(begun, **{"from": "2026-03-02", "to": "2026-03-01"})
    assert "the page shows all dates" in words(page.select_one(".filters details[open] [role=alert]"))


def test_a_target_that_could_be_a_share_or_a_percentage_is_asked_about(begun):
    page = send(begun, "scale-up", measure="first_strike", target="0.8")
    assert alert(page).startswith("Did you mean 80% or 0.8%?")


@pytest.mark.parametrize(
    ("measure", "typed", "meant"),
    [
        ("latency_p95", "1,000", 1000),
        ("latency_p95", "1.5 s", 1500),
        ("first_strike", "57 %", 0.57),
        ("path_length", "1,5", 1.5),
    ],
)
def test_a_target_is_read_as_it_was_meant(begun, measure, typed, meant):
    send(begun, "scale-up", measure=measure, target=typed)
    assert begun.http.get(begun.path).json()["criteria"][0]["at_least"] == meant


def test_hours_for_all_serve_every_condition(begun):
    send(begun, "scale-up", condition="all", hours="2")
    assert [cost["condition"] for cost in begun.get("costs").json()["costs"]] == [None]


def test_hours_go_to_the_condition_in_its_own_letter_case(begun):
    begun.post(said(condition="concepts"))
    send(begun, "scale-up", condition="Concepts", hours="2")
    assert [cost["condition"] for cost in begun.get("costs").json()["costs"]] == ["concepts"]


def test_hours_for_an_unknown_condition_are_pointed_out(begun):
    page = send(begun, "scale-up", condition="concpets", hours="2")
    assert "no event has the condition “concpets”" in words(page.select_one("#message"))


def test_a_target_that_no_score_can_reach_is_refused(begun):
    send(begun, "design", template="sus")
    measure = page_of(begun, "scale-up").select_one("[name=measure] [value*=sus]")["value"]
    # Brooke's scale runs from 0 to 100.
    assert "is never above 100" in alert(send(begun, "scale-up", measure=measure, target="680"))


@pytest.mark.parametrize("path", ["settings", "design"])
def test_scale_up_can_be_found_before_it_is_set_up(begun, path):
    assert page_of(begun, path).select("main a[href$='/scale-up']")


@pytest.mark.parametrize("content", ["", "one,two\n1,2\n", "id;id\n1;2\n", b"\x81\x00\xff,\n\x8d"])
@pytest.mark.parametrize("path", ["label", "label/repertoire/preview", "design/task-file", "import"])
def test_no_upload_is_answered_with_a_flag(begun, path, content):
    reply = begun.http.post(f"{begun.page}/{path}", files={"file": ("a.csv", content)})
    alerts = BeautifulSoup(reply.text, "html.parser").select("[role=alert]")
    assert JARGON.findall(" ".join(map(words, alerts))) == []


def test_a_name_with_a_trailing_space_is_excluded(begun):
    begun.post(said("p05"))
    send(begun, "exclusions", participant="p05 ", session="")
    assert [row["participant"] for row in begun.get("exclusions").json()["exclusions"]] == ["p05"]


def test_a_search_ignores_a_trailing_space(begun):
    assert listed(page_of(begun, "interactions", q="door ")) == 1


def test_tags_that_differ_only_in_case_are_one(begun):
    page = send(begun, "negotiations/1", tags="Typo, typo")
    assert page.select_one("[name=tags]")["value"].lower() == "typo"


def test_a_title_in_japanese_makes_a_study(server):
    (form,) = Forms(server.http.get("/").text).submissions
    reply = form._replace(fields={"title": "音声コマンドの調査", "slug": ""}).send(server.http)
    assert (reply.status_code, "Get started" in reply.text, "音声コマンドの調査" in reply.text) == (
        200,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("path", "name"), [("settings", "f_beta"), ("design", "hold_minutes"), ("scale-up", "budget_hours")]
)
def test_a_decimal_comma_that_is_typed_in_a_browser_is_kept(server, tab, path, name):
    study = server.new_study(design={"kind": "within", "conditions": ["a", "b"]})
    study.post(said())
    page = tab.open(f"{study.url}/{path}")
    page.evaluate("() => document.querySelectorAll('details').forEach((part) => (part.open = true))")
    field = page.locator(f"input[name={name}]")
    field.clear()
    field.press_sequentially("7,5")
    with page.expect_navigation():
        field.press("Enter")
    settings = study.http.get(study.path).json()
    assert (settings["design"] if path == "design" else settings)[name] == 7.5

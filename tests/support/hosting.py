"""A hosted study with two small parsers, and someone who takes it in a browser."""

from playwright.sync_api import expect

PARSERS = """
import os, time

def eager(text, situation=None, history=()):
    if text == "raise":
        raise ValueError("no grammar")
    if text == "exit":
        os._exit(1)
    if text == "hang":
        open("hanging", "w").close()
        time.sleep(600)
    if text == "echo":
        return [f"{situation} {'/'.join(history)}"]
    if text == "huge":
        return ["x" * 30_000]
    if text == "nothing":
        return []
    return [{"id": "set_alarm", "slots": {"wake_time": "7:00"}}, ("weather", 0.5), {"id": "x9", "label": "<b>Play</b>"}]

def wary(text):
    return eager(text)[::-1]
"""
DESIGN = {
    "kind": "within",
    "conditions": ["eager", "wary"],
    "consent": "We store text.",
    "instructions": "Just try.",
}
TASKS = [
    {"id": f"t{number}", "goal": f"Goal {number}", "oracle": ["set_alarm"], "situation": "home"}
    for number in range(4)
]
QUESTIONNAIRES = [
    {"key": "about", "when": "start", "items": [{"key": "age", "text": "Your age?", "type": "number"}]},
    {
        "key": "feel",
        "low": 1,
        "high": 5,
        "score": "mean",
        "items": [{"key": "q1", "text": "It understood me."}],
    },
    {
        "key": "last",
        "when": "end",
        "items": [{"key": "best", "text": "Which was better?", "choices": "conditions"}],
    },
]


def host(install, *options, **more):
    install.write("parsers.py", PARSERS)
    return install.serve(
        "serve", "--parser=eager=parsers.py:eager", "--parser=wary=parsers.py:wary", *options, **more
    )


def hosted(server, *, questionnaires=(), tasks=TASKS, **design):
    return server.new_study(design=DESIGN | design, tasks=tasks, questionnaires=list(questionnaires))


def link_to(study, query=""):
    return f"{study.server.url}/take/{study.slug}?key={study.key}{query}"


class Participant:
    def __init__(self, tab, url):
        tab.signs_in = False
        self.page = tab.open(url)

    def sees(self, heading):
        expect(self.page.locator("#stage")).to_have_text(heading, timeout=20_000)

    def press(self, words):
        """A button that leads to the next screen."""
        with self.page.expect_response("**/next") as reply:
            self.page.get_by_role("button", name=words).first.click()
        reply.value.finished()
        self.page.wait_for_selector("#take:not([data-busy])")

    def begin(self):
        self.press("I agree")
        self.sees("Instructions")
        self.press("Continue")
        return self

    def say(self, text):
        self.page.locator("#text").fill(text)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#outcome")).to_contain_text(f"“{text}”", timeout=20_000)

    def answer(self, *answers):
        """A number is typed, and a text is the choice to tick."""
        for number, answer in enumerate(answers):
            item = self.page.locator("#questions fieldset").nth(number)
            if isinstance(answer, int):
                item.locator("input").fill(str(answer))
            else:
                item.get_by_label(answer).first.check()
        self.press("Continue")

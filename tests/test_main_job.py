"""The main job, from a file to figures. CI also runs this against copies installed outside the checkout."""

import re
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from tests.support.servers import COMMAND, values

# By hand: four negotiations, of which two are accepted at once. The three accepted take 1, 2 and 1 attempts.
# Three of the five lists hold what was finally accepted.
LOG = """participant,text,candidates,accepted,outcome,latency_ms
p1,open it,open|close,open,,100
p1,shut,open|save,,reject,200
p1,close it,open|close,close,,300
p2,keep,save,save,,400
p2,zzz,[],,give_up,500
"""
BY_HAND = {"first_strike": 2 / 4, "path_length": 4 / 3, "top_n_recall": 3 / 5, "latency_p50": 300}


@pytest.fixture
def imported(install):
    install.run("import", "pilot", install.write("log.csv", LOG))
    return install


def test_the_command_reports_on_an_imported_file(imported):
    found = values(imported.report("pilot"))
    assert {key: found[key] for key in BY_HAND} == approx(BY_HAND)


def test_the_dashboard_shows_it_with_every_file_that_it_needs(imported):
    study = imported.serve().study("pilot")
    page = study.html()
    assert all(figure in page for figure in ("50.0%", "1.33", "60.0%", "300 ms"))
    files = re.findall(r'"(/(?:static|assets)/[^"]+)"', page + study.http.get("/docs").text)
    assert len(files) > 8
    assert {study.http.get(path).status_code for path in files} == {200}


def test_the_python_api_analyzes_the_file_and_draws_it(install):
    script = "import firststrike; s = firststrike.analyze('log.csv'); print(s._repr_html_(), s.chart('first_strike'))"
    python = Path(COMMAND).with_name("python")
    printed = subprocess.check_output(
        [python, "-c", script], cwd=install.write("log.csv", LOG).parent, text=True
    )
    assert all(figure in printed for figure in ("50.0%", "1.33", "60.0%", "300 ms", "Figure("))

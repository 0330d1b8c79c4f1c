"""CI also runs this against copies installed outside the checkout."""

import json
import re

from pytest import approx

from tests.support.servers import values


def test_import_report_and_serve(install, data):
    install.run("import", "hint3", data / "hint3" / "events.jsonl")
    expected = json.loads((data / "hint3" / "expected.json").read_text())["by_condition"]["bert"]
    assert values(install.report("hint3", "--condition", "bert"))["mrr"] == approx(expected["mrr"])
    study = install.serve().study("hint3")
    page = study.html(condition="bert")
    assert "95.7%" in page
    files = re.findall(r'"(/(?:static|assets)/[^"]+)"', page + study.http.get("/docs").text)
    assert len(files) > 8
    assert {study.http.get(path).status_code for path in files} == {200}

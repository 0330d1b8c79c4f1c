"""However a table is saved, it must give the events of the clean file, which are written out by hand here."""

import csv
import gzip
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pytest

from firststrike.errors import Refusal

HEADER = ["participant", "time", "text", "candidates", "outcome", "latency_ms", "room"]
ROWS = [
    ["007", "2026-03-13 14:30:00", 'café, "please"; it\'s\nlate', "a|b", "accept", "1234.5", "A"],
    ["NA", "2026-04-03 09:05:00", "=1+1", "[]", "reject", "", ""],
]
EXPECTED = [
    {"participant": "007", "time": "2026-03-13T14:30:00.000000Z", "text": ROWS[0][2], "outcome": "accept"}
    | {"candidates": [{"id": "a"}, {"id": "b"}], "latency_ms": 1234.5, "metadata": {"room": "A"}},
    {
        "participant": "NA",
        "time": "2026-04-03T09:05:00.000000Z",
        "text": "=1+1",
        "outcome": "reject",
        "candidates": [],
    },
]


def table(header=HEADER, separator=",", **columns):
    rows = [
        [columns[name][n] if name in columns else cell for name, cell in zip(HEADER, row, strict=True)]
        for n, row in enumerate(ROWS)
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes about the study"])
    for name in sheets:
        sheet = book.create_sheet(name)
        for row in (["Pilot"], [], HEADER):
            sheet.append(row)
        sheet.append([7, datetime.fromisoformat(ROWS[0][1]), ROWS[0][2], "a|b", True, 1234.5, "A"])
        sheet.append(["NA", datetime.fromisoformat(ROWS[1][1]), "=1+1", "[]", False])
        sheet["A4"].number_format, sheet["C5"].data_type = "000", "s"
    book.save(file)
    return file.getvalue()


FORMS = {
    "clean": table(),
    "any case and spacing": table(
        [" Participant", "TIME", "Text ", "Candidates", "OutCome", "Latency (ms)", "room"]
    ),
    "synonyms": table(
        ["subject", "timestamp", "utterance", "predictions", "accepted", "RT", "room"], outcome=["yes", "No"]
    ),
    "seconds": table([*HEADER[:5], "latency (s)", "room"], latency_ms=["1.2345", "NA"]),
    "semicolons and decimal commas": table(separator=";", latency_ms=["1.234,5", ""]),
    "thousands and units": table(latency_ms=["1,234.5 ms", "-"]),
    "tabs": table(separator="\t"),
    "sep line": "sep=;\n" + table(separator=";"),
    "utf-8 with a BOM": table().encode("utf-8-sig"),
    "utf-16": table(separator="\t").encode("utf-16"),
    "cp1252": table().encode("cp1252"),
    "crlf": table().replace("\n", "\r\n"),
    "cr": table().replace("\n", "\r"),
    "gzip": gzip.compress(table().encode(), mtime=0),
    "title and empty rows": "Pilot, March; draft\n,,,,\n\n"
    + table().replace("\nNA", "\n\n,,,,,,\nNA")
    + "\n\n",
    "repeated header": table().replace("\nNA", "\n" + ",".join(HEADER) + "\nNA"),
    "json lists": table(candidates=['["a", "b"]', "[]"], outcome=["TRUE", "0"]),
    "python lists": table(candidates=["['a', 'b']", "[]"], outcome=["Accepted", "rejected"]),
    "day first": table(time=["13/03/2026 14:30", "3/4/26 9:05"]),
    "month first": table(time=["3/13/2026 2:30 PM", "04/03/2026 9:05:00 am"]),
    "dots": table(time=["13.03.2026, 14:30", "2026/04/03 09:05"]),
    "month names": table(time=["Fri, 13 Mar 2026 15:30:00 +0100", "April 3rd, 2026 at 9:05 AM UTC"]),
    "excel and unix numbers": table(time=["46094.604166666664", "1775207100"]),
    "named zones": table(time=["Fri Mar 13 07:30:00 PDT 2026", "2026/04/03 11:05:00 AM CEST"]),
    "google forms": table(time=["2026/03/13 3:30:00 PM GMT+1", "2026/04/03 5:05:00 AM GMT-4"]),
    "javascript": table(
        time=["Fri Mar 13 2026 15:30:00 GMT+0100 (Central European Time)", "2026-04-03T09:05Z"]
    ),
    "a duration": table(latency_ms=["0 days 00:00:01.234500", "NaT"]),
    "xlsx": workbook("log"),
    "json from a table": json.dumps(
        {
            "rows": [
                dict(zip(["User", *HEADER[1:]], row, strict=True)) for row in (ROWS[0], [*ROWS[1][:6], None])
            ]
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_events(read, form):
    assert read(FORMS[form]) == EXPECTED


def test_numbered_columns_and_a_separate_date(read):
    header = "query;date;time;candidate_2;score_2;candidate_1;score_1;candidate_10;gold_1;gold_2\n"
    assert read(header + "q;13/03/2026;14:30;b;0,25;a|x;0,5;c;a|x;c") == [
        {
            "text": "q",
            "time": "2026-03-13T14:30:00.000000Z",
            "candidates": [{"id": "a|x", "score": 0.5}, {"id": "b", "score": 0.25}, {"id": "c"}],
            "oracle": ["a|x", "c"],
        }
    ]


@pytest.mark.parametrize(
    ("content", "message", "options", "field", "value"),
    [
        (
            "text,time\na,03/04/2026",
            "'03/04/2026'.*--dates",
            {"dates": "day-first"},
            "time",
            "2026-04-03T00:00:00.000000Z",
        ),
        ("text,time\na,13/04/2026\nb,04/13/2026", "both orders", {"dates": "day-first"}, "text", "a"),
        ("text;latency\na;1.234", "'1.234'.*--decimal", {"decimal": "comma"}, "latency_ms", 1234),
        (
            "said,who\na,b",
            "'said', 'who'.*--map",
            {"mapping": {"Said": "text", "who": "participant"}},
            "participant",
            "b",
        ),
        ("query,utterance\na,b", "could both be text", {"mapping": {"query": "metadata"}}, "text", "b"),
        (workbook("one", "two"), "--sheet", {"sheet": "two"}, "participant", "007"),
    ],
    ids=range(6),
)
def test_what_could_mean_two_things_is_refused_until_an_option_settles_it(
    read, content, message, options, field, value
):
    with pytest.raises(Refusal, match=message):
        read(content)
    assert read(content, **options)[0][field] == value


def test_doubtful_cells_are_pointed_out(read):
    content = "text,candidates,oracle\na,,NA"
    assert read(content) == [{"text": "a", "oracle": ["NA"]}]
    assert all(flag in read.said() for flag in ("--blank NA", "--empty-is-none"))
    assert read(content, blank=["NA"], empty_is_none=True) == [{"text": "a", "candidates": []}]


def test_a_bad_row_is_named_by_row_and_column_and_costs_only_itself(read):
    found = read('user,text,latency\np,a,quick\np,"open,1\np,b,2\np,c,d,3\nTotal,,5\n')
    assert found[0] == "log, row 2, latency: 'quick' is not a number."
    assert found[2] == {"participant": "p", "text": "b", "latency_ms": 2}
    assert ["never closed" in found[1], "4 cells under 3" in found[3], "summary" in found[4]] == [True] * 3


def test_bombs_and_damaged_workbooks_are_refused(read):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 120_000_000)
    for content, cause in (
        (gzip.compress(b"text\n" + b"a\n" * 60_000_000), "400 times"),
        (packed.getvalue(), "400 times"),
        (workbook("log")[:2000], "not a whole xlsx"),
    ):
        with pytest.raises(Refusal, match=cause):
            read(content)

"""Reads a reply into plain data, and says where a later reply no longer holds what an earlier one promised.

The docs promise names and figures. They don't promise wording, the order of columns or of measures, or that
nothing is added.
"""

import csv
import io
import json
import math
import zipfile

# Only the type of these is held.
PROSE = {"notes", "sentence", "meaning", "message", "rule", "evidence"}
# The docs name a paper's figures and tables only as `figures/` and `table-*.csv`.
_UNNAMED_FILES = ("figures/", "table-")
_NAMES_A_ROW = ("metric", "file", "column")


def as_data(name, content):
    if name.endswith(".zip"):
        return dict.fromkeys(zipfile.ZipFile(io.BytesIO(content)).namelist(), True)
    text = content.decode("utf-8-sig")
    if name.endswith(".csv"):
        reader = csv.DictReader(io.StringIO(text, newline=""))
        return {"rows": list(reader), "columns": reader.fieldnames}
    if name.endswith((".jsonl", ".trec")):
        return text.split("\n")
    return json.loads(text)


def breaks(released, now, where="", corrected=lambda _: False):
    """Each place where `now` breaks a promise. At the places that are `corrected`, any value will do."""
    key = where.rpartition("/")[2]
    if key in PROSE:
        if type(now) is not type(released):
            yield f"{where} changed its type"
    elif key == "columns":
        yield from (f"{where}/{name} is gone" for name in released if name not in now)
    elif isinstance(released, dict) and isinstance(now, dict):
        for name, value in released.items():
            if name in now:
                yield from breaks(value, now[name], f"{where}/{name}", corrected)
            elif not name.startswith(_UNNAMED_FILES):
                yield f"{where}/{name} is gone"
    elif isinstance(released, list) and isinstance(now, list):
        released, now = _side_by_side(released, now)
        if len(now) != len(released):
            if corrected(where):
                return
            yield f"{where} has {len(now)} items, for {len(released)}"
        for place, (old, new) in enumerate(zip(released, now, strict=False)):
            yield from breaks(old, new, f"{where}/{_name(old) or place}", corrected)
    elif not (_same(released, now) or corrected(where)):
        yield f"{where} is {now!r}, for {released!r}"


def _name(row):
    """Such as "first_strike condition=x"."""
    if not (isinstance(row, dict) and (measure := row.get("metric") or row.get("measure"))):
        return None
    return " ".join([measure, *(f"{name}={value}" for name, value in row.get("group", {}).items())])


def _side_by_side(released, now):
    """Both in one order, less the kinds of row that came later, such as those of a new measure."""

    def kind(row):
        return repr([*map(row.get, _NAMES_A_ROW), *row.get("group", ())]) if isinstance(row, dict) else ""

    known = {kind(row) for row in released}
    return sorted(released, key=kind), sorted(
        (row for row in now if kind(row) in known or not known), key=kind
    )


def _same(released, now):
    if released == now:
        return True
    if isinstance(released, str) != isinstance(now, str):
        return False
    try:
        return math.isclose(float(released), float(now), rel_tol=1e-9, abs_tol=1e-12)
    except (TypeError, ValueError):
        return False

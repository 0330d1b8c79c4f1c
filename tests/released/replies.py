"""Reads a reply into plain data, and says where a later reply no longer holds what an earlier one did."""

import csv
import io
import json
import math
import zipfile

# Wording may improve, so only its type is held.
PROSE = {"notes", "sentence", "meaning", "message"}
# Intervals were corrected where people did uneven amounts, or the measure is skewed. Each must still be given.
CORRECTED = {"low", "high", "p", "p_holm"}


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


def breaks(released, now, where=""):
    """Later replies may add keys, columns at the end, and rows for new measures. All else must be equal."""
    key = where.rpartition("/")[2]
    if key in PROSE:
        if type(now) is not type(released):
            yield f"{where} changed its type"
    elif key == "verdict":
        # A wider interval may leave a criterion open, but never turns it around.
        if now not in (released, "too_few_data"):
            yield f"{where} is {now!r}, for {released!r}"
    elif key in CORRECTED:
        if (released in (None, "")) != (now in (None, "")):
            yield f"{where} is {now!r}, for {released!r}"
    elif isinstance(released, dict) and isinstance(now, dict):
        for name, value in released.items():
            if name in now:
                yield from breaks(value, now[name], f"{where}/{name}")
            else:
                yield f"{where}/{name} is gone"
    elif isinstance(released, list) and isinstance(now, list):
        now = now[: len(released)] if key == "columns" else _known_rows(released, now)
        if len(now) != len(released):
            yield f"{where} has {len(now)} items, for {len(released)}"
        for place, (old, new) in enumerate(zip(released, now, strict=False)):
            yield from breaks(old, new, f"{where}/{place}")
    elif not _same(released, now):
        yield f"{where} is {now!r}, for {released!r}"


def _known_rows(released, now):
    """Leaves out what came later: measures, the codebook's columns, and the scorecard's rows by condition."""

    def kind(row):
        if not isinstance(row, dict):
            return None
        return (*(row.get(key) for key in ("metric", "file", "column")), *row.get("group", ()))

    known = {kind(row) for row in released}
    return [row for row in now if kind(row) in known or not released]


def _same(released, now):
    if released == now:
        return True
    if isinstance(released, str) != isinstance(now, str):
        return False
    try:
        return math.isclose(float(released), float(now), rel_tol=1e-9, abs_tol=1e-12)
    except (TypeError, ValueError):
        return False

"""The replay command."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firststrike.analysis.query.query import Query
from firststrike.cli import opening, output
from firststrike.cli.options import StudyName, assignments, takes_a_query
from firststrike.errors import BadInput, quoted
from firststrike.model.numbers import read_number

if TYPE_CHECKING:
    from firststrike.model.settings.study import Settings
    from firststrike.reports.words.replays import Replay

_ERRORS_LISTED = 5


# A parser must be given what people really typed.
@takes_a_query(but="anonymous")
def replay(
    study: StudyName,
    *,
    name: Annotated[str, typer.Option(help="The run's name. Giving it again resumes the run.")],
    parser: Annotated[
        str, typer.Option("--parser", "--url", help="module:function, file.py:function or a URL.")
    ],
    timeout: Annotated[float, typer.Option(min=0.001, max=86_400, help="Seconds for one parse.")] = 30,
    concurrency: Annotated[
        int, typer.Option(min=1, max=64, help="Parses at once, each in its own process.")
    ] = 1,
    restart: Annotated[bool, typer.Option("--restart", help="Discard this run's earlier results.")] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Also redo the parses that failed.")
    ] = False,
    fail_under: Annotated[
        list[str] | None, typer.Option(metavar="MEASURE=VALUE", help="Exit 1 below this; implies --restart.")
    ] = None,
    output_format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    query: Query,
) -> None:
    """Run the logged inputs through another parser, and set it beside the live one."""
    from firststrike.analysis.analysis import Analysis
    from firststrike.analysis.results import as_plain
    from firststrike.changes.replay import Replayer
    from firststrike.reports.words import replays

    floors = {key: _floor(key, text) for key, text in assignments(fail_under, "--fail-under").items()}
    # A gate must test the parser as it is now, not pass on yesterday's results.
    restart = restart or bool(floors)
    with opening.study(study) as (cache, stored):
        analysis = Analysis(cache.load(stored).log, query)
        replayer = Replayer(
            cache.database,
            stored,
            analysis,
            name=name,
            parser=parser,
            restart=restart,
            retry_failed=retry_failed,
        )
        if replayer.kept:
            output.say(
                f"Resuming: {replayer.kept:,} results are kept. If the parser has changed, pass --restart."
            )
        with output.progress(f"Replaying {name}", len(replayer.waiting)) as advance:
            run = replayer.run(concurrency=concurrency, timeout=timeout, on_progress=advance)
        result = replays.replay(analysis, run)
    for error, times in result.failures["error"].value_counts(sort=True).head(_ERRORS_LISTED).iter_rows():
        output.say(f"Failed {times:,} ×, each a miss: {error}")
    if result.counts.failed == result.counts.replayed > 0:
        output.say(
            "Warning: every input failed, so these figures say nothing of the parser. Check how it is called, and "
            "pass --restart. A Rasa server needs a loaded model, and an address that ends in /model/parse."
        )
    if output_format == "json":
        output.print_json(as_plain(result))
    else:
        _print(result)
    _check(result, floors, analysis.settings)


def _floor(key: str, text: str) -> float:
    from firststrike.analysis.compare.replays import REPLAY_MEASURES

    keys = [measure.key for measure in REPLAY_MEASURES if measure.better == "higher"]
    number, unit = read_number(text) or (math.nan, "")
    floor = number / 100 if unit == "%" else number
    if key not in keys or unit not in ("", "%") or not 0 <= floor <= 1:
        given = quoted(f"{key}={text}")
        raise BadInput(
            "bad_option",
            f"--fail-under takes one of {', '.join(keys)} with a share from 0 to 1, not {given}.",
        )
    return floor


def _check(result: "Replay", floors: dict[str, float], settings: "Settings") -> None:
    rows = {row.metric: row for row in result.rows}
    shortfalls = []
    for key, floor in floors.items():
        value = rows[key].value
        if value is None or rows[key].rests_on_picked_labels(settings):
            shortfalls.append(f"{key} can't be measured: {rows[key].notes[0]}")
        elif value < floor:
            shortfalls.append(f"{key} is {value:.4f}, under {floor:g}.")
    if shortfalls:
        raise BadInput("under_the_floor", " ".join(shortfalls))


def _print(result: "Replay") -> None:
    from firststrike.analysis.measures.catalog import BY_KEY
    from firststrike.reports.words import wording
    from firststrike.reports.words.replays import NO_PATH_LENGTH

    headings = ("Measure", "Live", "This run", "Difference", "95% interval", "p")
    for against in result.conditions:
        lines = []
        for row in against.rows:
            if row.value is not None:
                values = [wording.number(value, BY_KEY[row.metric].unit) for value in (row.live, row.value)]
                lines.append((row.metric, *values, *wording.contrast(row.against_live)))
        counts = ", ".join(
            f"{count:,} {name.replace('_', ' ')}" for name, count in vars(against.counts).items()
        )
        judged_by = wording.judged_by(row.evidence for row in against.rows)
        output.print_lines(against.sentences)
        output.print_table(f"{result.name}: {counts}. {judged_by}".strip(), headings, lines)
    print(NO_PATH_LENGTH)

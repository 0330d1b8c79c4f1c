from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firststrike.cli import output, shared
from firststrike.cli.import_files import assignments
from firststrike.cli.shared import End, Names, OracleName, Start, StudyName, TopN
from firststrike.errors import BadInput, quoted

if TYPE_CHECKING:
    from firststrike.reports.replays import Replay


def replay(
    context: typer.Context,
    study: StudyName,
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
    condition: Names = None,
    situation: Names = None,
    participant: Names = None,
    session: Names = None,
    start: Start = None,
    end: End = None,
    top_n: TopN = None,
    oracle: OracleName = None,
) -> None:
    """Run the logged inputs through another parser, and set it beside the live one."""
    from firststrike.replay.runner import Replayer
    from firststrike.reports.replays import open_replay

    floors = _floors(fail_under)
    with shared.study_view(study, context) as view:
        # A gate must test the parser as it is now, not pass on yesterday's results.
        replayer = Replayer(view, name, parser, restart=restart or bool(floors), retry_failed=retry_failed)
        if replayer.kept:
            output.say(
                f"Resuming: {replayer.kept:,} results are kept. If the parser has changed, pass --restart."
            )
        with output.progress(f"Replaying {name}", len(replayer.waiting)) as advance:
            result = open_replay(view, replayer.run(concurrency, timeout, advance))
    for error, times in (
        result.replayed.interactions["error"].drop_nulls().value_counts(sort=True).head(5).iter_rows()
    ):
        output.say(f"Failed {times:,} ×, each a miss: {error}")
    if output_format == "json":
        output.print_json(result.summary())
    else:
        _print(result)
    shortfalls = [
        f"{key} can't be measured: {row.notes[0]}"
        if row.value is None
        else f"{key} is {row.value:.4f}, under {floor:g}."
        for key, floor in floors.items()
        if (row := result.rows[key]).value is None or row.value < floor
    ]
    if shortfalls:
        raise BadInput("under_the_floor", " ".join(shortfalls))


def _floors(given: list[str] | None) -> dict[str, float]:
    from firststrike.reports.replays import REPLAY_MEASURES

    keys = [measure.key for measure in REPLAY_MEASURES if measure.better == "higher"]
    floors = {}
    for key, text in assignments(given, "--fail-under").items():
        try:
            floors[key] = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
            if key not in keys or not 0 <= floors[key] <= 1:
                raise ValueError
        except ValueError:
            given_text = quoted(f"{key}={text}")
            message = (
                f"--fail-under takes one of {', '.join(keys)} with a share from 0 to 1, not {given_text}."
            )
            raise BadInput("bad_option", message) from None
    return floors


def _print(result: "Replay") -> None:
    from firststrike.reports import wording
    from firststrike.reports.replays import NO_PATH_LENGTH, REPLAY_MEASURES

    counts = ", ".join(f"{count:,} {name}" for name, count in result.counts.items())
    output.print_table(
        f"{result.run.name}: {counts}. Oracle: {result.live.settings.oracle}.",
        ("Measure", "Live", "This run", "Difference", "95% interval", "p"),
        [
            (
                measure.key,
                wording.number(result.live_rows[measure.key].value, measure.unit),
                wording.number(result.rows[measure.key].value, measure.unit),
                *wording.contrast(result.differences.get(measure.key), measure.unit)[:3],
            )
            for measure in REPLAY_MEASURES
            if result.rows[measure.key].value is not None
        ],
    )
    print(NO_PATH_LENGTH)

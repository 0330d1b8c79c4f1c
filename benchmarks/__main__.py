"""Prints each figure with its ratio to a baseline from the same run, as a Markdown table."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import browser, edges, files, hosting, serving, slicing, tree_scoring
from benchmarks.figures import Figure

_PARTS = ("ingest", "reading", "slicing", "files", "browser", "edges", "hosting", "trees")


def _figures(options: argparse.Namespace, folder: Path) -> Iterator[Figure]:
    url = options.postgres or f"sqlite:///{folder}/benchmark.db"
    if "ingest" in options.only:
        yield from serving.ingest(url, folder, detailed=options.detailed)
    if "reading" in options.only:
        yield from serving.reading(url, options.sizes, folder, detailed=options.detailed)
    for size in options.sizes:
        if "slicing" in options.only:
            yield from slicing.measure(url, size, folder)
        if "files" in options.only:
            yield from files.measure(options.postgres, size, folder, detailed=options.detailed)
    if "browser" in options.only:
        yield from browser.measure(url, options.logs, folder)
    if "edges" in options.only:
        yield from edges.measure(url)
    if "hosting" in options.only:
        yield from hosting.measure(url)
    if "trees" in options.only:
        seconds = tree_scoring.measure(folder)
        for command in ("evalb", "parseval"):
            yield Figure(f"{command}, 50,000 pairs", seconds[command], "s", seconds["nltk"])


def _written(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser("./run benchmark", description=__doc__)
    parser.add_argument(
        "--postgres", metavar="URL", help="an empty PostgreSQL database to use instead of SQLite"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[200_000, 1_000_000], help="rising")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--detailed", action="store_true", help="give every event metadata and slots")
    parser.add_argument(
        "--logs", type=Path, nargs="+", default=[], help="to open in the browser, beside the demo"
    )
    print("| Work | Measured | Baseline | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for work, value, unit, baseline in _figures(parser.parse_args(), Path(folder)):
            against = f"{_written(baseline)} | {value / baseline:.2f}" if baseline else " | "
            print(f"| {work} | {_written(value)} {unit} | {against} |", flush=True)


main()

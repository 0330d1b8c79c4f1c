"""A paper's tables of acceptance criteria and of costs."""

from collections import defaultdict

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.improve.scorecard import scorecard
from firststrike.analysis.improve.spending import Total, spending
from firststrike.reports.document.text_table import TextTable
from firststrike.reports.paper import apa
from firststrike.reports.words import wording

_MOST_NAMED = 4


def scale_up_tables(analysis: Analysis) -> list[TextTable]:
    """Each criterion's verdict on each condition, and the hours spent on each."""
    spent = spending(analysis)
    costs = [_cost(part.condition or "Shared", part) for part in spent.by_condition]
    costs += [_cost("Total", spent)] if costs else []
    budget = f" The budget was {spent.budget_hours:,g} hours." if spent.budget_hours else ""
    return [
        _criteria(analysis),
        TextTable(
            "costs",
            f"Development cost.{budget}",
            ("Condition", "Hours", "Representations", "Hours each"),
            costs,
        ),
    ]


def _criteria(analysis: Analysis) -> TextTable:
    """Of the situations and sizes, it names only those that fell short or were never reached."""
    rows, scores = [], scorecard(analysis).unpooled
    untested = dict.fromkeys(
        wording.in_a_slice(score.group) for score in scores if score.verdict == "untested"
    )
    parts = defaultdict(list)
    for score in scores:
        part = {name: value for name, value in score.group.items() if name != "condition"}
        parts[score.group.get("condition"), wording.criterion(score, analysis)].append((part, score))
    for (condition, criterion), its in parts.items():
        short = [wording.in_a_slice(part) for part, score in its if part and score.verdict == "not_met"]
        verdict = value = wording.NOT_MEASURED
        if whole := next((score for part, score in its if not part), None):
            verdict = wording.VERDICTS[whole.verdict] + wording.going_by(whole.evidence)
            value = apa.cell(whole.row, analysis.measures[whole.measure].unit)
        if whole or short:
            where = wording.listing(short, most=_MOST_NAMED) or wording.NOT_MEASURED
            rows.append((condition or "All", criterion, verdict, where, value))
    caption = "Acceptance criteria, judged by their 95% confidence intervals."
    caption += f" Left untested: {wording.listing(filter(None, untested))}." if any(untested) else ""
    headings = ("Condition", "Criterion", "Overall", "Not met in", "Value")
    return TextTable("scorecard", caption, headings, rows, text_columns=4)


def _cost(name: str, total: Total) -> tuple[str, ...]:
    each = wording.number(total.hours_per_representation, "hours")
    return name, f"{total.hours:,.1f}", f"{total.representations:,}", each

"""The tables and the methods paragraph of a paper, from a study's real settings."""

from collections.abc import Sequence

from firststrike import __version__
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measures import BY_KEY, MEASURES
from firststrike.evaluation.scale_up import scorecard, spending
from firststrike.formats.typeset import PaperTable
from firststrike.reports import wording
from firststrike.reports.comparisons import Compared, conditions
from firststrike.reports.view import View

_FAMILIES = {"accuracy": "Accuracy", "trees": "Trees", "negotiation": "Negotiation", "speed": "Speed"}
_SILENCE = {
    "reject": "An input with no logged outcome counted as rejected.",
    "accept": "An input with no logged outcome counted as accepted at rank 1, unless it got no candidates.",
    "unknown": "Negotiations holding an input with no logged outcome were left out.",
}
_ORACLES = {
    "labels": "Accuracy was judged against labels, available for {labeled:,} of the inputs.",
    "accepted": "Accuracy was judged against the representation that each participant finally accepted, which "
    "leaves out those who gave up and so favors the parser.",
}
_DESIGNS = {"within": "within-subject", "between": "between-subject", "mixed": "mixed"}


def paper_tables(view: View, comparison: Compared) -> list[PaperTable]:
    """Those that have rows. Each caption says what its figures rest on."""
    by = ["condition"] if len(conditions(view)) > 1 else []
    rows = [row for row in estimate(view.selection, by) if row.value is not None]
    flow = [
        (stage.capitalize(), *(f"{count:,}" for count in counts.values()))
        for stage, counts in view.flow().items()
    ]
    tables = [
        PaperTable("flow", "Who was analyzed.", ("", "Participants", "Negotiations", "Interactions"), flow),
        *(_measures(view, key, title, rows) for key, title in _FAMILIES.items()),
        comparison_table(comparison),
        scorecard_table(view),
        _costs(view),
    ]
    return [table._replace(caption=" ".join([table.caption, *view.notes])) for table in tables if table.rows]


def _measures(view: View, family: str, title: str, rows: Sequence[Row]) -> PaperTable:
    settings = view.selection.settings
    lines = [
        (
            measure.label_for(settings),
            wording.name(row.group.get("condition", "All")),
            *wording.figures(row, measure),
        )
        for measure in MEASURES
        for row in rows
        if measure.basis.family == family and row.metric == measure.key
    ]
    caption = f"{title}, with 95% intervals." + f" Oracle: {view.oracle}." * (family == "accuracy")
    return PaperTable(family, caption, ("Measure", "Condition", "Value", "95% interval", "Counts"), lines, 2)


def comparison_table(comparison: Compared) -> PaperTable:
    settings = comparison.view.selection.settings
    lines = [
        (
            measure.label_for(settings),
            wording.name(row.condition),
            str(row.design),
            *wording.contrast(row, measure.unit),
        )
        for row in comparison.measured
        if (measure := BY_KEY[row.metric])
    ]
    caption = f"Each condition less {wording.name(comparison.baseline)}. Oracle: {comparison.view.oracle}."
    return PaperTable(
        "comparison",
        caption,
        ("Measure", "Condition", "Design", "Difference", "95% interval", "p", "Holm p"),
        lines,
        3,
    )


def scorecard_table(view: View) -> PaperTable:
    lines = [
        (
            wording.group(score.group),
            wording.criterion(score.criterion, view.selection.settings),
            wording.VERDICTS[score.verdict],
            *(wording.figures(score.row, BY_KEY[score.row.metric])[:2] if score.row else ("–", "–")),
        )
        for score in scorecard(view.selection)
    ]
    return PaperTable(
        "scorecard",
        "Acceptance criteria.",
        ("Where", "Criterion", "Verdict", "Value", "95% interval"),
        lines,
        3,
    )


def _costs(view: View) -> PaperTable:
    spent = spending(view.costs, view.study.settings.budget_hours)
    lines = [
        (
            name,
            f"{part['hours']:,.1f}",
            f"{part['representations']:,}",
            wording.number(part["hours_per_representation"], "hours"),
        )
        for name, part in [
            *((found["condition"] or "Shared", found) for found in spent["by_condition"]),
            ("Total", spent),
        ]
    ]
    budget = f" The budget was {spent['budget_hours']:,g} hours." if spent["budget_hours"] else ""
    headings = ("Condition", "Hours", "Representations", "Hours each")
    return PaperTable("costs", f"Development cost.{budget}", headings, lines if view.costs else [])


def methods(view: View, comparison: Compared) -> str:
    settings, counts, frame = view.selection.settings, view.counts(), view.selection.interactions
    people = f" from {wording.plural(counts['participants'], 'participant')}" * bool(counts["participants"])
    parts = ["The participants were simulated."] * view.study.simulated
    parts.append(
        f"We analyzed {wording.plural(counts['interactions'], 'input')}{people} with firststrike {__version__}."
    )
    if filters := [f"{name} {value}" for name, value in view.query.pairs() if name in view.query.FILTERS]:
        parts.append(f"The selection was: {'anonymized' if view.query.anonymous else ', '.join(filters)}.")
    if view.exclusions:
        left = view.flow()["excluded"]
        reasons = "; ".join(dict.fromkeys(found["reason"] for found in view.described_exclusions()))
        parts.append(
            f"We excluded {wording.plural(left['interactions'], 'input')}, "
            f"including all those of {wording.plural(left['participants'], 'participant')} ({reasons})."
        )
    if counts["negotiations"]:
        parts.append(
            f"Following Fitzgerald (1994), inputs were grouped into "
            f"{wording.plural(counts['negotiations'], 'negotiation')}, "
            "each ending at an accept or a give-up or, where the app named no negotiation, at a change of situation or "
            f"after {settings.idle_timeout_s:,g} s of inactivity. {_SILENCE[settings.no_outcome]}"
        )
    if frame["judged"].any():
        parts.append(
            f"{_ORACLES[view.oracle].format(**view.labeling())} "
            f"Top-n measures used n = {settings.top_n}, and F-scores β = {settings.f_beta:g}."
        )
    if frame["latency_ms"].count():
        parts.append(f"The latency limit was {settings.latency_limit_ms:,g} ms.")
    if frame["speed_rating"].count() or len(view.selection.ratings):
        parts.append(
            f"Participants rated speed (“{settings.speed_question}”) from 1 to {settings.speed_scale}, "
            f"and {settings.fast_enough_from} or more counted as fast enough."
        )
    parts.append(
        "Ratios are pooled over all inputs."
        if view.selection.weight == "pooled"
        else "Ratios are means of each participant's own value."
    )
    parts.append(
        f"The 95% intervals use a delete-one jackknife over {'participants' if people else 'threads of inputs'} with "
        "Student's t: Wilson's interval on the effective sample size for shares, a log scale for path lengths and "
        "ranks, and Woodruff's method for quantiles."
    )
    if designs := sorted({_DESIGNS[row.design] for row in comparison.measured if row.design}):
        over = (
            "inputs, paired by text and situation"
            if comparison.paired_by_input
            else f"participants ({', '.join(designs)})"
        )
        parts.append(
            f"Conditions were compared with {wording.name(comparison.baseline)} by jackknifing the difference over {over}"
            f"{', with Satterthwaite’s degrees of freedom' * (designs != ['within-subject'])}; "
            "p values are two-sided and Holm-corrected across conditions within each measure, not across measures."
        )
    return " ".join(parts)

"""Sets answers against the right slots, a column at a time. `model.calls.matching` says what is right."""

import polars as pl
from polars import col

from firststrike.log.derived.ranks import right_offers
from firststrike.log.derived.slot_columns import TOP_SLOTS, pair_lists, without_json, without_values
from firststrike.log.redoing import Redoer
from firststrike.log.schema import INTERACTIONS
from firststrike.model.calls.matching import Answer, Fault, compared_defaults, judge
from firststrike.model.settings.study import Settings
from firststrike.model.slots import BETWEEN_PAIRS, BROKEN, frame_of_pairs, slots_of

FAULT = INTERACTIONS["fault"]
_MEETING = ["id", "frame", "right_id", "right_frame"]
_FROM_THE_MATCHER = pl.Schema({"fault": FAULT, "given_pairs": pl.String(), "right_pairs": pl.String()})
_HAS_A_PATTERN = r'"\$(one_of|optional|any|ordered)'
_ORDER_OF_CALLS = r'"\$calls":\[[^\]]*\]'


def of_rank_one(rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The columns of `schema.SLOTS_JUDGED`, from the candidates and the right ids and slots."""
    first, right_ids = col("candidates").list.first(), col("right_ids")
    is_right_id, knows_slots = right_ids.list.contains(first), col("right_slots").is_not_null()
    met = meet(
        rows.select(
            id=first,
            frame=pl.when(knows_slots).then(TOP_SLOTS),
            right_id=pl.when(is_right_id).then(first).otherwise(right_ids.list.first()),
            right_frame="right_slots",
        ),
        settings,
    )
    is_scored, is_right = col("judged") & knows_slots, knows_slots & is_right_id & col("fault").is_null()
    rows = rows.with_columns(met)
    still_sought = rows.with_columns(
        pl.when(is_right).then(None).otherwise("right_slots").alias("right_slots")
    )
    return rows.select(
        pl.when(is_scored).then(col("slots_offered", "slots_right", "slots_matched")),
        pl.when(is_scored).then(col("given_pairs", "right_pairs", "matched_pairs")),
        # Nobody knows what a failed negotiation wanted.
        fault=pl.when("judged", right_ids.is_not_null()).then("fault"),
        first_frame_rank=pl.when(is_right).then(1).otherwise(frame_rank(still_sought, settings, first=2)),
    )


def with_endings_judged(interactions: pl.DataFrame, settings: Settings, redoer: Redoer) -> pl.DataFrame:
    """Adds `study_has_slots` and `ends_with_right_slots`, which are the same under every oracle."""
    if not interactions.select((col("oracle_slots").is_not_null() & ~col("excluded")).any()).item():
        return interactions.with_columns(study_has_slots=False, ends_with_right_slots=True)
    endings = interactions.select(
        "seq", "final_slots", "oracle_slots", id=pl.when("opens_negotiation").then("finally_accepted")
    )

    def step(rows: pl.DataFrame) -> pl.DataFrame:
        verdicts = are_right(rows, col("id"), col("final_slots"), col("oracle_slots"), settings)
        return verdicts.to_frame("ends_with_right_slots")

    judged = redoer.results(step, endings, key="endings", may_change=endings.columns[1:])
    return interactions.with_columns(*judged, study_has_slots=True)


def frame_rank(rows: pl.DataFrame, settings: Settings, *, first: int = 1) -> pl.Series:
    """Row by row, the rank of the first candidate from `first` on that is wholly right."""
    ranks = pl.Series(dtype=pl.Int32).clear(len(rows))
    known = rows["candidates", "candidate_slots", "right_ids", "right_slots"].with_row_index("row")
    known = known.filter(col("right_slots").is_not_null(), col("candidates").list.len() >= first)
    if known.is_empty():
        return ranks
    offers = pl.concat(part.filter(col("rank") >= first) for part in right_offers(known))
    theirs = rows["candidate_slots", "right_slots"][offers["row"]].hstack(offers)
    frames = col("candidate_slots").list.get(col("rank") - 1, null_on_oob=True)
    right = offers.filter(are_right(theirs, col("candidates"), frames, col("right_slots"), settings))
    best = right.group_by("row").agg(col("rank").min())
    return ranks.scatter(best["row"], best["rank"])


def are_right(
    rows: pl.DataFrame, ids: pl.Expr, frames: pl.Expr, right_frames: pl.Expr, settings: Settings
) -> pl.Series:
    """Whether answers whose ids are right have the right slots too, or nobody knows those."""
    meetings = rows.select(id=ids, frame=frames, right_id=ids, right_frame=right_frames)
    are_known = col("id").is_not_null() & col("right_frame").is_not_null()
    places = meetings.select(
        pl.arg_where(are_known & col("frame").ne_missing(col("right_frame")))
    ).to_series()
    verdicts = pl.repeat(True, len(rows), eager=True)
    return verdicts.scatter(places, meet(meetings[places], settings)["fault"].is_null())


def meet(meetings: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """For each row of `_MEETING`: its fault, and the pairs of both sides and their counts. Repeats are done once."""
    distinct = meetings.unique()
    texts = distinct.cast(pl.String).with_columns(col("frame", "right_frame").fill_null(""))
    judged = _counted(_by_the_matcher(texts, settings))
    placed = meetings.join(
        distinct.hstack(judged), on=_MEETING, how="left", nulls_equal=True, maintain_order="left"
    )
    return placed.drop(_MEETING)


def _by_the_matcher(texts: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Adds the columns of `_FROM_THE_MATCHER`. Only where `needs_matcher` can they be more than the frames' own pairs."""
    texts = (
        texts.lazy()
        .with_columns(
            fault=pl.lit(None, FAULT),
            given_pairs=without_json(col("frame")),
            right_pairs=without_json(col("right_frame")),
        )
        .with_columns(needs_matcher=_needs_the_matcher(settings).fill_null(False))
        .collect()
    )
    places = texts["needs_matcher"].arg_true()
    defaults = compared_defaults(settings.defaults, settings.slot_match) if len(places) else {}
    results = []
    for name, frame, right_id, right_frame in texts[places, _MEETING].iter_rows():
        given, right = Answer(name, slots_of(frame)), Answer(right_id, slots_of(right_frame))
        fault, given_pairs, right_pairs = judge(given, right, defaults)
        results.append((fault, frame_of_pairs(given_pairs), frame_of_pairs(right_pairs)))
    new = pl.DataFrame(results, _FROM_THE_MATCHER, orient="row")
    return texts.with_columns(texts[column.name].scatter(places, column) for column in new)


def _needs_the_matcher(settings: Settings) -> pl.Expr:
    """It is slow, and most answers are plainly the same as the right one, or plainly differ in their id or pairs."""
    given, right, ids = col("frame"), col("right_frame"), col("id", "right_id")
    has_its_id = col("id").eq_missing(col("right_id"))
    are_several = pl.any_horizontal(ids.str.contains("+", literal=True))
    tools = col("right_id").str.split("+")
    has_calls_to_pair = are_several & (~has_its_id | (tools.list.n_unique() < tools.list.len()))
    has_its_pairs = has_its_id & (col("given_pairs") == col("right_pairs"))
    # As a release stored a list of one call.
    is_under_its_id = right.str.starts_with(col("right_id") + ".")
    differs = given.str.replace(_ORDER_OF_CALLS, "") != right.str.replace(_ORDER_OF_CALLS, "")
    return pl.any_horizontal(
        (differs | ~has_its_id) & (has_calls_to_pair | has_its_pairs | is_under_its_id),
        right.str.contains(_HAS_A_PATTERN),
        given.str.contains(BROKEN, literal=True),
        (are_several | ids.is_in(list(settings.defaults))) if settings.defaults else False,
    )


def _counted(texts: pl.DataFrame) -> pl.DataFrame:
    """Adds the matched pairs, the counts, and the fault where the matcher was not needed."""
    given, right = col("given_pairs"), col("right_pairs")
    unequal = texts.select(pl.arg_where(given != right)).to_series()
    wrong = texts[unequal, ["given_pairs", "right_pairs"]]
    matched = wrong.select(
        pair_lists(given).list.set_intersection(pair_lists(right)).list.join(BETWEEN_PAIRS)
    )
    of_arguments = pl.Series(dtype=FAULT).clear(len(texts)).scatter(unequal, _faults_of_arguments(wrong))
    texts = texts.with_columns(
        matched_pairs=texts["given_pairs"].clone().scatter(unequal, matched.to_series())
    )
    return texts.select(
        given,
        right,
        "matched_pairs",
        slots_offered=_count(given),
        slots_right=_count(right),
        slots_matched=_count(col("matched_pairs")),
        fault=pl.when("needs_matcher")
        .then("fault")
        .when(col("id").eq_missing(col("right_id")))
        .then(of_arguments)
        .when(col("right_id").is_null())
        .then(_fault("needless_call"))
        .when(col("id").is_null())
        .then(_fault("missing_call"))
        .otherwise(_fault("wrong_tool")),
    )


def _faults_of_arguments(wrong: pl.DataFrame) -> pl.Series:
    """From the names in two unequal sets of pairs. Few answers differ in those, so each way is worked out once."""
    names = wrong.select(without_values(pl.all()))
    given, right = (pair_lists(col(side)) for side in names.columns)
    ways = names.unique().with_columns(
        fault=pl.when(right.list.set_difference(given).list.len() > 0)
        .then(_fault("missing_argument"))
        .when(given.list.set_difference(right).list.len() > 0)
        .then(_fault("extra_argument"))
        .otherwise(_fault("wrong_value"))
    )
    return names.join(ways, on=names.columns, maintain_order="left")["fault"]


def _fault(name: Fault) -> pl.Expr:
    return pl.lit(name, FAULT)


def _count(pairs: pl.Expr) -> pl.Expr:
    return (pairs.str.count_matches(BETWEEN_PAIRS, literal=True) + (pairs != "")).cast(pl.Int32)

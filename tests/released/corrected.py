"""Where in a release's replies CHANGELOG.md says that the release was wrong. There, only the names are held.

tests/analysis holds today's values to an independent reference. A place is the request, then the keys down to the
value, with each row named by its measure and group.
"""

import re

_OF_NEGOTIATIONS = "first_strike(_strict|_right)?|completion|path_length|attempts_per_success|task_success"
_BY_CLICKS = "(perfect|top_n)_recall|(recall|precision|f_score)(_at_n)?|mrr|slot_\\w+|frame_\\w+"
_EVERY_RELEASE = (
    # Failures count, each input has its best evidence, and threads end at conditions.
    rf"/({_OF_NEGOTIATIONS}|{_BY_CLICKS})\b",
    r"/oracle_used$|^(report|compare|scorecard|thresholds)[^/]*(/settings)?/oracle$|/negotiations$",
    r"^interactions.csv.*/(first_attempt|attempt|trial|negotiation_result|right_ids|first_right_rank)$",
    r"^(negotiations.csv/rows|qrels.trec|plan\?|dimensions/.*/missing|report\?by=period&trial=1/)",
    r"^candidates.csv.*/right$|^participants/.*/judged$|^compare.*/order_effects$",
    # Threads are the clusters where there is no participant.
    r"/(low|high|df2?|t|f|p|p_\w+|clusters|effective_clusters|effect_size|design|paired)$",
    r"^(report|compare)\?.*weight=participant.*/(value|baseline_value|difference|numerator|denominator|order_\w+)$",
    # Differences allow for order.
    r"^compare.*/(difference|slices|df1|order_\w+)$",
    # Exports keep the nesting of slots.
    r"^interactions.csv.*/accepted_slots$",
    # There is one more flag, for a skipped questionnaire.
    r"^participants/rules",
    # Several live parsers together have no figures.
    r"^replays/.*/(live|against_live)$",
)
_CORRECTED = {"21e81cb": (*_EVERY_RELEASE, r"/verdict$"), "ffd9004": _EVERY_RELEASE}
# None of those faults touched the people who enrolled, so their figures are held in full.
_ENROLLED = r"^report.*(participant=e\d|task=t[1-8]|device=(true|false))"


def corrected_in(release):
    """A test of places."""
    corrected = re.compile("|".join(_CORRECTED.get(release, ["^$"])))
    return lambda where: bool(corrected.search(where)) and not re.search(_ENROLLED, where)

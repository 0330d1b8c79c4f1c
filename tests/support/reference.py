"""The measures again in plain loops, written from their definitions and sharing no code with the product."""

from collections import defaultdict

import numpy as np

VERDICT = ("outcome", "accepted", "accepted_rank")


def _settled(events, no_outcome):
    interactions = {e["id"]: dict(e) for e in events if "type" not in e}
    for feedback in sorted((e for e in events if e.get("type") == "feedback"), key=lambda e: e["time"]):
        if (target := interactions.get(feedback["interaction"])) is None:
            continue
        if any(name in feedback for name in VERDICT):
            target.update({name: feedback.get(name) for name in VERDICT})
        if "speed_rating" in feedback:
            target["speed_rating"] = feedback["speed_rating"]
    for one in interactions.values():
        outcome, chosen, rank = (one.get(name) for name in VERDICT)
        offered = one.get("candidates")
        one["silent"] = not (outcome or chosen or rank)
        if one["silent"] and no_outcome == "accept" and offered != []:
            rank = 1
        if outcome == "accept" and not chosen and not rank and len(set(offered or ())) == 1:
            rank = 1
        outcome = "accept" if chosen or rank else outcome
        if offered is not None:
            if rank and not chosen and rank <= len(offered):
                chosen = offered[rank - 1]
            rank = offered.index(chosen) + 1 if chosen in offered else None
        one.update(outcome=outcome, accepted=chosen, accepted_rank=rank)
    return sorted(interactions.values(), key=lambda e: e["time"])


def _negotiations(interactions, no_outcome, idle):
    threads = defaultdict(list)
    for one in interactions:
        who = one.get("participant"), one.get("session")
        if "negotiation" in one:
            threads["named", who[0] or who, one.get("condition"), one["negotiation"]].append(one)
        else:
            threads[(*who, one.get("condition"), None) if any(who) else one["id"]].append(one)
    pieces = []
    for thread in threads.values():
        last = None
        for one in thread:
            ended = last is None or last["outcome"] in ("accept", "give_up")
            ended = ended or (last["silent"] and no_outcome == "unknown")
            if not ended and "negotiation" in one:
                ended = one.get("session") != last.get("session") and one["time"] - last["time"] > idle
            elif not ended:
                ended = one.get("situation") != last.get("situation") or one["time"] - last["time"] > idle
            if ended:
                pieces.append([])
            pieces[-1].append(last := one)
    speaking = {one.get("condition") for one in interactions if not one["silent"] or no_outcome == "accept"}
    if speaking:
        speaking |= {one.get("condition") for one in interactions if {"participant", "session"} & set(one)}
    kept = [piece for piece in pieces if piece[0].get("condition") in speaking]
    return [piece for piece in kept if no_outcome != "unknown" or not any(one["silent"] for one in piece)]


def _over(top, bottom):
    return top / bottom if bottom else None


def _mean(values):
    values = list(values)
    return _over(sum(values), len(values))


def measure(events, keep=lambda _: True, *, oracle, no_outcome, top_n, f_beta, idle_timeout_s):
    everything = _settled(events, no_outcome)
    negotiations = _negotiations(everything, no_outcome, idle_timeout_s)
    for piece in negotiations:
        for one in piece:
            one["unsaid"] = not piece[-1]["accepted"] if piece[-1]["outcome"] == "accept" else None
    unknown = [one.get("unsaid") for one in everything if "oracle" not in one]
    if oracle == "auto" and len(unknown) < len(everything) and True in unknown and False not in unknown:
        oracle = "labels"
    for one in everything:
        one["known"] = "oracle" in one and oracle != "accepted"
    for piece in negotiations if oracle != "labels" else ():
        # No candidate has this id.
        wanted = piece[-1]["accepted"] if piece[-1]["outcome"] == "accept" else "never offered"
        for one in piece:
            one["clicked"] = [wanted] if wanted else None
    for one in everything:
        one["right"] = one["oracle"] if one["known"] else one.get("clicked")
    interactions = [one for one in everything if keep(one)]
    negotiations = [piece for piece in negotiations if keep(piece[0])]
    done = [piece for piece in negotiations if piece[-1]["outcome"] == "accept"]
    ranks = [piece[0]["accepted_rank"] for piece in done if len(piece) == 1]
    latest = {
        (e["participant"], e.get("session"), e.get("condition")): e
        for e in events
        if e.get("type") == "rating"
    }
    found = {
        "first_strike": _over(len(ranks), len(negotiations)),
        "first_strike_strict": None
        if ranks.count(None) > 0.05 * len(ranks)
        else _over(ranks.count(1), len(negotiations)),
        "completion": _over(len(done), len(negotiations)),
        "path_length": _mean(map(len, done)),
        "attempts_per_success": _over(sum(map(len, negotiations)), len(done)),
        "accepted_rank": _mean(one["accepted_rank"] for one in interactions if one["accepted_rank"]),
        "within_latency_limit": _mean(
            one["latency_ms"] <= 1000 for one in interactions if "latency_ms" in one
        ),
        "coverage": _mean(bool(one["candidates"]) for one in interactions if "candidates" in one),
    }
    for name in ("latency", "parse"):
        spans = [one[f"{name}_ms"] for one in interactions if f"{name}_ms" in one]
        found[f"{name}_mean"] = _mean(spans)
        found |= {f"{name}_p{p}": np.percentile(spans, p) if spans else None for p in (50, 95)}
    for prefix, rated in (("", interactions), ("overall_", filter(keep, latest.values()))):
        ratings = [one["speed_rating"] for one in rated if "speed_rating" in one]
        found |= {
            f"{prefix}speed_rating": _mean(ratings),
            f"{prefix}fast_enough": _mean(r >= 4 for r in ratings),
        }
    return found | _accuracy(interactions, top_n, f_beta**2)


def _accuracy(interactions, top_n, weight):
    usable = [one for one in interactions if "candidates" in one and one["right"] is not None]
    judged = [(one["candidates"], set(one["right"]), one["accepted"]) for one in usable]
    answerable = [(offered, right) for offered, right, _ in judged if right]
    found = {
        "perfect_recall": _mean(bool(right & set(offered[:1])) for offered, right in answerable),
        "top_n_recall": _mean(bool(right & set(offered[:top_n])) for offered, right in answerable),
        "mrr": _mean(
            next((1 / r for r, c in enumerate(offered, 1) if c in right), 0) for offered, right in answerable
        ),
    }
    for suffix, n in (("", None), ("_at_n", top_n)):
        both = sum(len(right & set(offered[:n])) for offered, right, _ in judged)
        rights = sum(len(right) for _, right, _ in judged)
        offers = sum(len(set(offered[:n])) for offered, _, _ in judged)
        found |= {f"recall{suffix}": _over(both, rights), f"precision{suffix}": _over(both, offers)}
        found[f"f_score{suffix}"] = _over((1 + weight) * both, weight * rights + offers)
    accepts = [
        one["right"] is None for one in interactions if "candidates" in one and one.get("unsaid") is not None
    ]
    if any(right == {"never offered"} for _, right, _ in judged) and 2 * sum(accepts) > len(accepts):
        found = dict.fromkeys(found)
    labeled = [each for each, one in zip(judged, usable, strict=True) if one["known"]]
    for key, n in (("accuracy", 1), ("n_best_accuracy", top_n)):
        found[key] = _mean(
            bool(right & set(offered[:n])) or not (right or offered) for offered, right, _ in labeled
        )
    found["out_of_scope"] = _mean(not right for _, right, _ in labeled)
    found["false_accept"] = _mean(chosen not in right for _, right, chosen in labeled if chosen)
    return found

"""A sweep's verdict: at how many points an entry wins, and at which."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from routelab.analysis.comparisons import DELAY, Outcome, Pair, decide
from routelab.analysis.verdict import claim_of
from routelab.analysis.wording import listed
from routelab.errors import counted

MOST_POINTS_NAMED = 12
NO_WINNER = (Outcome.TRADE_OFF, Outcome.LEVEL, Outcome.UNDECIDED, Outcome.UNTESTED, Outcome.NO_DATA)


def standing(pair: Pair) -> str:
    """The outcome, as `label` sees it."""
    outcome, winner = decide(pair)
    return outcome.replace("wins", "loses") if winner == pair[DELAY].against else outcome


def tally(pairs: Collection[Pair]) -> dict[str, int]:
    """Of one pair of entries at some points: how many `label` wins and loses, and the rest."""
    counts = Counter(standing(pair).partition(" on ")[0] for pair in pairs)
    return {"points": len(pairs)} | {str(x): counts[x] for x in ("wins", "loses", *NO_WINNER)}


def places(by_name: Mapping[str, Pair]) -> dict[str, str]:
    """Each claim that is made at some point, with the names of those points."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, pair in by_name.items():
        names[claim_of(pair)].append(name)
    if len(names) == 1:
        return dict.fromkeys(names, "At every point.")
    return {
        claim: f"At {counted(len(own), 'point')}: {listed(own, MOST_POINTS_NAMED)}."
        for claim, own in names.items()
    }

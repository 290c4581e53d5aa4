"""What a reader must know of a study with random failures, or with links that follow a series."""

from routelab.analysis.sums import sums_of
from routelab.analysis.wording import count, number, percent, shortened, span
from routelab.runtime.failures import outages
from routelab.store import Results

MOST_LISTED = 12


def sentences(results: Results) -> list[str]:
    """None if links change only at events."""
    sums, planning = sums_of(results), results.scenario.planning()
    if not sums.plan.is_restless:
        return []
    found = shortened([*planning.failure_notes, *planning.series_notes.values()], MOST_LISTED)
    if sums.plan.failures:
        counts = [len(outages(sums.plan, seed)) for seed in sums.runs["seed"].unique().tolist()]
        mean = number(sum(counts) / len(counts))
        found.append(
            f"Failures in a run: {span(min(counts), max(counts), count)}, with a mean of {mean}. "
            "Under one seed every entry meets the same ones, which failures.csv lists."
        )
    if not sums.follows_changes:
        found.append("There are too many changes and flows to give the least possible delay.")
    elif sums.pathless > 0:
        found.append(
            f"About {percent(100 * sums.pathless / sums.counted)} of the packets had no path at "
            "all when they were sent, under any routing."
        )
    return found

"""Numbers and lists as the report writes them."""

import math
from collections.abc import Callable, Sequence

NOTHING = "\N{EN DASH}"
DIGITS = 3


def number(value: float, unit: str = "", sign: str = "", decimals: int = 0) -> str:
    """At least three digits and `decimals` decimals, and never an exponent."""
    if math.isnan(value):
        return NOTHING
    text = f"{value:{sign},.{max(decimals, _decimals(value))}f}" if value else "0"
    return text.replace("-", "\N{MINUS SIGN}") + (unit and f"\N{NO-BREAK SPACE}{unit}")


def _decimals(value: float, digits: int = DIGITS) -> int:
    return (
        max(0, digits - 1 - math.floor(math.log10(abs(value)))) if 0 < abs(value) < math.inf else 0
    )


def _decimals_apart(one: float, other: float) -> int:
    """Those that tell two numbers apart, within reason."""
    return min(_decimals(one - other, 1), _decimals(one) + 2)


def contrast(ours: float, theirs: float, unit: str) -> str:
    decimals = _decimals_apart(ours, theirs)
    return f"{number(ours, decimals=decimals)} against {number(theirs, unit, decimals=decimals)}"


def percent(value: float) -> str:
    """It reads 0% or 100% only if it is so."""
    if math.isnan(value):
        return NOTHING
    if value == round(value):
        return f"{number(value).partition('.')[0]}%"
    return f"{number(value, decimals=_decimals(100 - value, 2) if value < 100 else 0)}%"


def interval(low: float, high: float, sign: str = "+") -> str:
    if math.isnan(low):
        return NOTHING
    decimals = _decimals_apart(low, high)
    return " to ".join(number(end, sign=sign, decimals=decimals) for end in (low, high))


def span(least: float, most: float, write: Callable[..., str] = number) -> str:
    """Written once, if both read the same."""
    return " to ".join(dict.fromkeys([write(least), write(most)]))


def moment(time_s: float) -> str:
    return f"{time_s:,.9f}".rstrip("0").rstrip(".") + "\N{NO-BREAK SPACE}s"


def count(value: float) -> str:
    return f"{value:,.0f}"


def wait(time_s: float) -> str:
    return "never" if math.isinf(time_s) else number(time_s, "s")


def ends(source: str, target: str) -> str:
    return f"{source} \N{RIGHTWARDS ARROW} {target}"


def flow_name(flow: int, source: str, destination: str) -> str:
    """With the flow's number, since two may have the same ends."""
    return f"{flow}: {ends(source, destination)}"


def shortened(items: Sequence[str], most: int) -> list[str]:
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return [*items[:most], *rest]


def listed(items: Sequence[str], most: int, between: str = "; ") -> str:
    return between.join(shortened(items, most))

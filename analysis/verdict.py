"""The verdict in words. Every sentence is derived from the numbers and the scenario."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from routelab.analysis.comparisons import (
    DELAY,
    DELIVERY,
    GOODPUT,
    NEGLIGIBLE_POINTS,
    NEGLIGIBLE_SHARE,
    OVERHEAD,
    Finding,
    Outcome,
    Pair,
    Row,
    by_pair,
    decide,
    is_level,
    leader,
)
from routelab.analysis.findings import Findings
from routelab.analysis.periods import Period
from routelab.analysis.shaping import unshaped_twins
from routelab.analysis.statistics import ALPHA, percent_never, time_for
from routelab.analysis.sums import ratio
from routelab.analysis.wording import (
    contrast,
    interval,
    listed,
    moment,
    number,
    percent,
    wait,
)
from routelab.store import Results
from routelab.units import SECOND

MOST_EVENTS_NAMED = 2


@dataclass(frozen=True)
class Statement:
    claim: str
    evidence: str
    gist: str = ""
    """The evidence in a few words, for where there are many entries."""


@dataclass(frozen=True)
class PeriodVerdict:
    name: str
    span: str
    events: str
    statements: list[Statement]
    notes: list[str]


def verdict_text(results: Results) -> str:
    """The report's verdict as plain text."""
    paragraphs = []
    for findings in Findings.of_each_backend(results):
        for each in verdicts(findings):
            heading = f"{each.name} ({each.span}, on {findings.backend}). {each.events}"
            claims = [f"{one.claim} {one.evidence}" for one in each.statements]
            paragraphs.append("\n".join(line.strip() for line in (heading, *claims, *each.notes)))
    return "\n\n".join(paragraphs).replace("\N{NO-BREAK SPACE}", " ")


def verdicts(findings: Findings) -> list[PeriodVerdict]:
    """For each period: every entry against the baseline, or else against the last entry;
    and each shaped entry against the same routing unshaped."""
    pairs: dict[str, list[Pair]] = {period.name: [] for period in findings.periods}
    for (_, name, _, _), pair in by_pair(findings.compared):
        pairs[name].append(pair)
    return [_verdict(findings, period, pairs[period.name]) for period in findings.periods]


def _verdict(findings: Findings, period: Period, pairs: list[Pair]) -> PeriodVerdict:
    rows: Iterator[Row] = findings.means.loc[period.name].itertuples()
    means = {row.Index: row for row in rows}
    reference = findings.baseline or findings.labels[-1]
    twins = unshaped_twins(findings.results).items()
    statements = [
        Statement(claim_of(pair), _evidence(pair, means), _gist(pair))
        for pair in pairs
        if reference in (pair[DELAY].label, pair[DELAY].against)
        or (pair[DELAY].label, pair[DELAY].against) in twins
    ]
    notes = [*_overall_winner(findings, pairs)]
    if not any(row.sent for row in means.values()):
        statements = [Statement("No data was sent.", "")]
    elif not pairs:
        statements = [_alone(reference, means[reference])]
    if period is not findings.periods[0] or len(findings.periods) == 1:
        notes += [*_about_ospf(findings, period, means), *_reactions(findings, period)]
    if period.is_steady:
        notes += _not_yet_steady(findings, period)
    events = [f"{moment(event.time / SECOND)}, {event.describe()}" for event in period.events]
    happened = f"At {listed(events, MOST_EVENTS_NAMED)}." if events else ""
    span = f"{moment(period.start_s)} to {moment(period.end_s)}"
    return PeriodVerdict(period.name, span, happened, statements, notes)


def claim_of(pair: Pair) -> str:
    outcome, winner = decide(pair)
    both = pair[DELAY].label, pair[DELAY].against
    other = dict(zip(both, both[::-1], strict=True))
    names = " and ".join(both)
    if winner and outcome == Outcome.OVERHEAD:
        return f"{names} are level on delivery and delay, so {winner} wins on overhead."
    if winner:
        loser = other[winner]
        measures = {"loss": DELIVERY, "delay": DELAY, "overhead": OVERHEAD}
        costs = [name for name, measure in measures.items() if leader(pair[measure]) == loser]
        rider = ", with less overhead too" if leader(pair[OVERHEAD]) == winner else ""
        rider = f", at a cost in {' and '.join(costs)}" if costs else rider
        return f"{winner} {outcome} against {loser}{rider}."
    if outcome == Outcome.TRADE_OFF:
        quicker = leader(pair[DELAY])
        delivers = "may deliver" if pair[DELIVERY].finding == Finding.UNCLEAR else "delivers"
        return f"{quicker} has less delay than {other[quicker]} but {delivers} less: neither wins."
    judged = [pair[measure] for measure in (DELIVERY, DELAY, GOODPUT) if pair[measure].seeds]
    if outcome == Outcome.UNDECIDED and pair[DELAY].seeds and all(map(is_level, judged)):
        return f"{names} are level on delivery and delay; these seeds leave overhead open."
    return {
        Outcome.LEVEL: f"{names} are level on delivery, delay and overhead.",
        Outcome.UNDECIDED: f"These seeds do not decide between {names}.",
        Outcome.UNTESTED: f"One seed cannot show a winner between {names}.",
        Outcome.NO_DATA: f"Neither {both[0]} nor {both[1]} delivered anything.",
    }[outcome]


def _evidence(pair: Pair, means: Mapping[str, Row]) -> str:
    delivery, delay, overhead = pair[DELIVERY], pair[DELAY], pair[OVERHEAD]
    ours, theirs = means[delay.label], means[delay.against]
    sentences = []
    if (goodput := pair[GOODPUT]).seeds:
        rates = contrast(goodput.mean, goodput.mean_against, "kb/s")
        certainty = _certainty(goodput, "kb/s")
        sentences.append(f"TCP's goodput under {goodput.label} is {rates}{certainty}.")
    if delay.seeds:
        change = abs(float(ratio(100 * delay.difference, delay.mean_against)))
        side = "lower" if delay.difference < 0 else "higher"
        size = f", {number(change)}% {side}" if change > 0 else ""
        sentences.append(
            f"The mean delay of {delay.label} is "
            f"{contrast(delay.mean, delay.mean_against, 'ms')}{size}{_certainty(delay, 'ms')}."
        )
    if delivery.difference == 0 and not delivery.high > 0:
        sentences.append(f"Both deliver {percent(delivery.mean)} of the packets.")
    elif ours.lost == theirs.lost == 0 and leader(delivery) is None and is_level(delivery):
        sentences.append("Neither loses a packet.")
    else:
        sentences.append(
            f"{delay.label} delivers {percent(delivery.mean)} against "
            f"{percent(delivery.mean_against)}{_certainty(delivery, 'points')}."
        )
        if ours.lost == theirs.lost == 0 and min(delivery.mean, delivery.mean_against) < 100:
            sentences.append("Neither loses a packet: the rest were on their way at the end.")
    if any(each.lost_in_network_percent < each.lost_percent / 2 for each in (ours, theirs)):
        sentences.append(
            f"Past the source, {delay.label} loses {percent(ours.lost_in_network_percent)} against "
            f"{percent(theirs.lost_in_network_percent)}."
        )
    shares = [float(ratio(100 * each.control_kbps, each.data_kbps)) for each in (ours, theirs)]
    of_data = f", or {number(shares[0])}% against {number(shares[1])}% of the data's bytes"
    sentences.append(
        f"Control traffic is {number(overhead.mean)} against "
        f"{number(overhead.mean_against, 'kb/s')}{'' if np.isnan(shares).any() else of_data}."
    )
    return " ".join(sentences)


def _gist(pair: Pair) -> str:
    delivery, delay = pair[DELIVERY], pair[DELAY]
    parts = [f"delay {contrast(delay.mean, delay.mean_against, 'ms')}"] if delay.seeds else []
    if abs(delivery.difference) > delivery.margin:  # or the delay alone would mislead
        parts.append(f"delivered {percent(delivery.mean)} against {percent(delivery.mean_against)}")
    # It is named, since the claim beside it starts with the winner, which may be the other one.
    return f"{delay.label}: {', '.join(parts)}." if parts else ""


def _certainty(row: Row, unit: str) -> str:
    if row.finding in (Finding.UNTESTED, Finding.NO_DATA, Finding.IDENTICAL):
        return ""
    remark = {
        Finding.NEGLIGIBLE: "negligible; " if row.is_constant else "significant but negligible; ",
        Finding.UNCLEAR: "not significant; ",
    }.get(row.finding, "")
    if row.is_constant:
        return f" ({remark}the same difference in each of {row.seeds} seeds)"
    if row.finding == Finding.UNCLEAR and row.p_value < ALPHA:
        remark = "not significant after Holm's correction; "
    return f" ({remark}95% interval of the difference: {interval(row.low, row.high)}\xa0{unit})"


def _alone(label: str, means: Row) -> Statement:
    delay = f", with a mean delay of {number(means.delay_mean_ms, 'ms')}" if means.delivered else ""
    return Statement(
        f"{label} delivers {percent(means.delivered_percent)} of the packets{delay}.",
        f"It loses {percent(means.lost_percent)}, and its control traffic is "
        f"{number(means.control_kbps, 'kb/s')}. It ran alone, so nothing is compared.",
    )


def _overall_winner(findings: Findings, pairs: list[Pair]) -> Iterator[str]:
    winners = [decide(pair)[1] for pair in pairs]
    for label in findings.labels:
        if winners.count(label) == len(findings.labels) - 1 > 1:
            yield f"{label} wins against every other entry."


def _about_ospf(findings: Findings, period: Period, means: Mapping[str, Row]) -> Iterator[str]:
    label = findings.baseline
    if label is None or not means[label].least_delay_ms > 0:
        return
    ospf, name = means[label], "OSPF" if label == "ospf" else f"OSPF ({label})"
    excess = ospf.delay_mean_ms / ospf.least_delay_ms - 1
    least = f"the least possible, {number(ospf.least_delay_ms, 'ms')}"
    within = f"within {NEGLIGIBLE_SHARE:.0%} of {least}"
    if abs(excess) < NEGLIGIBLE_SHARE and ospf.lost_percent < NEGLIGIBLE_POINTS:
        yield f"{name} is optimal {period.when}: its mean delay is {within}."
    elif abs(excess) < NEGLIGIBLE_SHARE:
        yield f"The mean delay of {name} is {within}, but it loses {percent(ospf.lost_percent)}."
    elif excess > 0:
        yield f"The mean delay of {name} is {number(100 * excess)}% above {least}."

    routed = findings.settling[findings.settling["phase_s"] == 0]
    astray = 1 - routed["ends_near_best"][routed["label"] == label].mean()
    if astray > 0 and excess >= NEGLIGIBLE_SHARE and not period.events and not ospf.lost:
        yield (
            f"Its costs lead {percent(100 * astray)} of flows off the near-best routes, even with "
            "empty queues, so another `cost` may be a fairer baseline."
        )

    # Any other event, or a delay that outlasts its hellos, may still make OSPF move.
    only_delay = all(
        event.state is None and event.loss is None and event.bandwidth is None
        for event in period.events
    )
    hit = _hit_in(findings, period)
    if period.events and only_delay and np.isinf(hit["left_s"][hit["label"] == label]).all():
        yield "OSPF's costs are fixed, so it cannot see a change of delay."


def _hit_in(findings: Findings, period: Period) -> pd.DataFrame:
    times = [event.time / SECOND for event in period.events]
    return findings.reaction[findings.reaction["phase_s"].isin(times)]


def _reactions(findings: Findings, period: Period) -> Iterator[str]:
    last_event_s = findings.results.best_routes["phase_s"].max()
    subject = "a flow whose route got worse"
    for label, hit in _hit_in(findings, period).groupby("label", sort=False):
        left, reached = hit["left_s"], hit["reached_s"]
        opening, subject = f"Under {label}, {subject}", "such a flow"
        stays = "never leaves it"
        if hit["phase_s"].min() < last_event_s:
            stays = "is still on it at the next event"
        if np.isinf(left).all():
            yield f"{opening} {stays}."
        elif np.isinf(time_for(left)):
            yield f"{opening} {stays} in {percent(percent_never(left))} of cases."
        else:
            median = time_for(reached)
            best = "" if np.isinf(median) else f" and is near-best in {wait(median)}"
            never = f"; {percent(percent_never(reached))} never get to a near-best route"
            rest = never if np.isinf(reached).any() else ""
            yield f"{opening} leaves it in a median of {wait(time_for(left))}{best}{rest}."


def _not_yet_steady(findings: Findings, period: Period) -> list[str]:
    """The cut is made by a rule, so say where it came too early."""
    table = findings.settling
    earlier = table[table["phase_s"] <= period.start_s]
    current = earlier[earlier["phase_s"] == earlier["phase_s"].max()]
    is_late = current["start_s"] + current["settled_s"] > period.start_s
    is_late = is_late[current["start_s"] < period.start_s]
    shares = is_late.groupby(current["label"], sort=False).mean()
    late = [f"{percent(100 * share)} under {label}" for label, share in shares.items() if share]
    if not late:
        return []
    return [f"Flows not yet settled on a near-best route when it began: {', '.join(late)}."]

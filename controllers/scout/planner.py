"""Prices, cheapest routes, and whether a flow should move. Prices are nanoseconds a packet."""

import math

import numpy as np

from routelab.control import MILLISECOND, Floats, Frontier, Int32s, Struct, rare
from routelab.controllers.scout.atlas import DOWN, NO_LINK, WHOLE, Atlas, Column
from routelab.controllers.scout.average import Average
from routelab.controllers.scout.parameters import ScoutParameters
from routelab.controllers.stamps import TICK_BITS

FREE_QUEUEING = 0.5
"""In sending times. It keeps light traffic, to 18% of a link, on the very shortest routes."""
FREE_LOAD = 1 - (1 + FREE_QUEUEING) ** -0.5
STEEPEST = 0.95
"""Beyond this load the wait in a queue goes on as a straight line."""
HIGHEST_KNEE = 0.93
LEAST_GAIN = 0.002
LARGE, NEARLY_FULL = 0.1, 0.9
"""Shares of a link: a flow's, and all traffic's."""
RATE_DOUBT = 0.15
"""A filling flow's move must pay even if its rate has been put too low by this share."""
SMALL = 0.01
"""A flow under this share of each of its links can share a search with others."""
SAME_SIZE = 0.15
"""Packet sizes that differ by less than this share are taken to have the same best route."""
SHARED_FOR = 100 * MILLISECOND


class Flow(Struct):
    """A flow that this router steers."""

    packets: int
    """Since the last review."""
    bytes: int
    due: int
    changes_seen: int
    hops: int
    ports: Int32s
    links: Int32s
    strands: int
    """Over 1 if it has been cut into so many, and 1 if it is itself a strand."""
    rate: Average
    """In bytes a nanosecond."""
    peak: float
    """The highest recent rate."""
    recent_moves: float
    size: float
    """Of its mean packet."""
    all_packets: int
    last_review: int
    last_search: int
    updates_seen: int
    searched_price: float
    restless_for: int
    """How long a cheaper route has been in sight."""
    searched_size: float
    next_homing: int
    homing_pause: int
    overloaded_for: int
    queuefuls: float


class Planner(Struct):
    parameters: ScoutParameters
    atlas: Atlas
    home: int
    frontier: Frontier
    distance: Floats
    via: Int32s
    """The last search: for each router, the link that the cheapest route arrives by."""
    shared_size: float
    """The packet size that it was for, or 0 if it suits only the flow that made it."""
    searched_at: int
    changes_seen: int
    updates_seen: int
    found: Int32s
    """The route that it gave the flow under review."""
    found_hops: int
    leaves_by: Int32s
    """For each router, the link by which that flow leaves it now."""

    def __init__(self, parameters: ScoutParameters, atlas: Atlas, home: int) -> None:
        self.parameters, self.atlas, self.home = parameters, atlas, home
        routers = len(atlas.first_link)
        self.frontier, self.distance = Frontier(), np.zeros(routers)
        self.via, self.found, self.leaves_by = np.full((3, routers), NO_LINK, np.int32)

    # Prices

    def byte_time(self, link: int) -> float:
        return float(8e6 / self.atlas.rows[link, Column.KBPS])

    def load(self, link: int) -> float:
        return float(self.atlas.rows[link, Column.LOAD] * (1 / WHOLE))

    def room(self, link: int) -> float:
        return float(self.atlas.rows[link, Column.ROOM] + 1)

    def others(self, link: int, rate: float) -> float:
        """The load of a link without a flow of `rate` that is on it."""
        return max(0.0, self.load(link) - rate * self.byte_time(link))

    def delay(self, link: int, size: float) -> float:
        ticks = self.atlas.rows[link, Column.DELAY]
        return math.inf if ticks == DOWN else ticks * 2.0**TICK_BITS + size * self.byte_time(link)

    def idle_price(self, link: int, size: float) -> float:
        loss = self.atlas.rows[link, Column.LOSS] * (1 / WHOLE)
        return float(self.delay(link, size) + loss * self.parameters.loss_cost)

    def crowd_price(self, link: int, size: float, rate: float, before: float) -> float:
        """What all packets together wait longer, for each one of a flow that joins a link with
        the load `before`. In an M/M/1 queue that is 1 / ((1 - before)(1 - after)) sending times."""
        byte_time = self.byte_time(link)
        after = before + rate * byte_time
        if after < FREE_LOAD:  # most links are, and the rest takes three divisions
            return 0.0
        waits = stretch(after) * (stretch(before) if self.parameters.marginal else 1.0)
        price = size * byte_time * max(0.0, waits - 1 - FREE_QUEUEING)
        knee = min(HIGHEST_KNEE, 1 - 8 / (self.room(link) + 12))  # where the queue overflows
        if after > knee:
            price += self.parameters.overload_cost * ((after - knee) / (1 - knee)) ** 2
        return float(price)

    def price_now(self, flow: Flow) -> float:
        price, size, rate = 0.0, flow.size, flow.rate.mean
        for hop in range(flow.hops):
            link = flow.links[hop]
            price += self.idle_price(link, size)
            price += self.crowd_price(link, size, rate, self.others(link, rate))
        return price if flow.hops > 0 else math.inf

    # Routes

    def largest_share(self, flow: Flow, rate: float) -> float:
        share = 0.0
        for hop in range(flow.hops):
            share = max(share, rate * self.byte_time(flow.links[hop]))
        return share

    def may_be_filling(self, flow: Flow, rate: float) -> bool:
        """Whether `flow` may be TCP, which would take more if there were room."""
        is_filling = False
        for hop in range(flow.hops):
            link = flow.links[hop]
            is_filling |= rate * self.byte_time(link) > LARGE and self.load(link) > NEARLY_FULL
        return is_filling

    def find_route(self, flow: Flow, rate: float, destination: int, now: int) -> None:
        """Set `found` to the cheapest route. It has no hops if there is none."""
        is_fresh = self.changes_seen == self.atlas.changes and (
            self.updates_seen == self.atlas.updates or now - self.searched_at < SHARED_FOR
        )
        if self.largest_share(flow, rate) >= SMALL:
            self.mark(flow, True)
            self.search(flow.size, rate, destination)
            self.mark(flow, False)
            self.shared_size = 0.0
        elif not is_fresh or abs(flow.size - self.shared_size) > SAME_SIZE * flow.size:
            self.search(flow.size, 0.0, self.home)
            self.shared_size, self.searched_at = flow.size, now
            self.changes_seen, self.updates_seen = self.atlas.changes, self.atlas.updates
        self.trace(destination)

    def mark(self, flow: Flow, is_on: bool) -> None:
        for hop in range(flow.hops):
            link = flow.links[hop]
            self.leaves_by[self.atlas.rows[link, Column.SOURCE]] = link if is_on else NO_LINK

    @rare
    def search(self, size: float, rate: float, goal: int) -> None:
        """Dijkstra's algorithm, as far as `goal`; or everywhere, if that is this router."""
        rows, distance = self.atlas.rows, self.distance
        for router in range(len(distance)):
            distance[router], self.via[router] = math.inf, NO_LINK
        distance[self.home] = 0.0
        # In one sweep, which also brings a large map from memory far sooner than hopping about.
        idle_prices = np.empty(self.atlas.length)
        for link in range(self.atlas.length):
            idle_prices[link] = self.idle_price(link, size)
        self.frontier.clear()
        self.frontier.push(0.0, self.home)
        while len(self.frontier) > 0:
            reached, router = self.frontier.pop()
            if router == goal and goal != self.home:
                return
            link = int(self.atlas.first_link[router]) if reached == distance[router] else NO_LINK
            while link != NO_LINK:
                target = rows[link, Column.TARGET]
                through = reached + idle_prices[link]
                if through < distance[target]:
                    own = rate if self.leaves_by[router] == link else 0.0
                    through += self.crowd_price(link, size, rate, self.others(link, own))
                if through < distance[target]:
                    distance[target], self.via[target] = through, link
                    self.frontier.push(through, target)
                link = int(rows[link, Column.NEXT])

    def trace(self, router: int) -> None:
        found, hops = self.found, 0
        while self.via[router] != NO_LINK:
            found[hops] = self.via[router]
            router = self.atlas.rows[found[hops], Column.SOURCE]
            hops += 1
        for hop in range(hops // 2):
            found[hop], found[hops - 1 - hop] = found[hops - 1 - hop], found[hop]
        self.found_hops = hops

    def idle_price_now(self, flow: Flow) -> float:
        return self.idle_sum(flow.links, flow.hops, flow.size)

    def found_idle_price(self, flow: Flow) -> float:
        return self.idle_sum(self.found, self.found_hops, flow.size)

    def idle_sum(self, links: Int32s, hops: int, size: float) -> float:
        price = 0.0
        for hop in range(hops):
            price += self.idle_price(links[hop], size)
        return price

    def found_delay(self, size: float) -> float:
        delay = 0.0
        for hop in range(self.found_hops):
            delay += self.delay(self.found[hop], size)
        return delay

    # Moving

    @rare
    def gain(self, flow: Flow, rate: float, ahead: float) -> float:
        """What `flow` saves on the found route, if the share `ahead` of the others on the links
        that it leaves get there first."""
        size, margin = flow.size, self.parameters.hysteresis
        doubt = RATE_DOUBT * rate if self.may_be_filling(flow, rate) else 0.0
        gain = highest = crowd = 0.0
        for hop in range(flow.hops):
            link = flow.links[hop]
            if not is_among(link, self.found, self.found_hops):
                others = self.others(link, rate + doubt)
                gain += self.idle_price(link, size)
                gain += self.crowd_price(link, size, rate, others * (1 - ahead)) * (1 - margin)
                if others > highest:
                    highest, crowd = others, others / self.byte_time(link)
        for hop in range(self.found_hops):
            link = self.found[hop]
            if not is_among(link, flow.links, flow.hops):
                others = self.load(link) + ahead * crowd * self.byte_time(link)
                gain -= self.idle_price(link, size) * (1 + LEAST_GAIN)
                gain -= self.crowd_price(link, size, rate + doubt, others) * (1 + margin)
        return gain


def stretch(load: float) -> float:
    """A packet's time in an M/M/1 queue, in sending times."""
    if load < STEEPEST:
        return 1 / (1 - load)
    return (1 + (load - STEEPEST) / (1 - STEEPEST)) / (1 - STEEPEST)


def is_among(link: int, links: Int32s, count: int) -> bool:
    place = 0
    while place < count and links[place] != link:
        place += 1
    return place < count

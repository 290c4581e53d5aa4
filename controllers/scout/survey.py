"""The half of scout that keeps the map: each router measures its own links, and floods the news.

- Probes and their echoes give a link's delay and loss, and show that it works.
- Data pays for probes, so a link is watched closely only while it matters.
- A link is advertised only when it has changed by more than the error of measuring it.
- No news is acknowledged. An echo says how many messages have arrived, and if some have not,
  the news sent since the echo before goes again.
"""

from enum import IntEnum

import numpy as np

from routelab.control import (
    MILLISECOND,
    NO_PORT,
    SECOND,
    Controller,
    InputError,
    Int32s,
    Ints,
    Packet,
    Router,
    rare,
)
from routelab.controllers.scout.atlas import ADVERT, DOWN, NO_LINK, WHOLE, Atlas, Column
from routelab.controllers.scout.messages import MOST_BYTES, Message, ScoutHeader
from routelab.controllers.scout.parameters import ScoutParameters
from routelab.controllers.scout.watch import Watch
from routelab.controllers.stamps import STAMP_MASK, TICK_BITS, stamp_of, ticks_since

MOST_ROUTERS = 3000
PACKETS_FOR_PROBE = 2
"""Data packets on a link that pay for a probe of it; and below, on the router's other links."""
PACKETS_FOR_SIDE_PROBE = 16
SIDE_PROBE_TICKS = 8
"""The least time between two probes of a link without data."""
LOSSY_HASTE = 6
"""A lossy link is probed this many times more often, or its repair would take long to show."""
IDLE_TICKS = 4
"""A router that sees no data looks at its links this many times less often."""
TICK_JITTER = 0.1
LEAST_PROBE_SHARE, MOST_PROBE_SHARE = 0.001, 0.02
"""Of a link that is half full or more, and of an empty one."""
EXCHANGE_BITS = 8 * 82
"""A probe and its echo."""
ADVERT_BITS = 8 * 16
LONGEST_ADVERT = 5 * ADVERT
NEWS_SHARE = 0.05
"""Of a typical link, that adverts would take if every link's load kept changing."""
LEAST_PACE = 100 * MILLISECOND
URGENT_GAP, ROUTINE_GAP = 4 * MILLISECOND, 25 * MILLISECOND
"""News waits until so long after the last, to share a packet."""
LOAD_STEP, LOSS_STEP = 0.05, 0.4
"""What makes news: this share of the room left on a link, or of its loss."""
LEAST_LOAD = 0.1
VERSION_TIME = 10 * MILLISECOND
NEVER = 2**62


class Timer(IntEnum):
    TICK = 0
    FLOOD = 1


class Survey(Controller[ScoutHeader]):
    parameters: ScoutParameters
    watches: tuple[Watch, ...]
    atlas: Atlas
    advert: Int32s
    """The one being read or written."""
    started: int
    last_tick: int
    last_busy: int
    news: Ints
    """The links that the neighbours have yet to be told of, and the port that each came from."""
    news_ports: Ints
    news_count: int
    last_flood: int = -NEVER
    next_flood: int = NEVER

    def __init__(self, parameters: ScoutParameters, router: Router) -> None:
        super().__init__(parameters, router)
        if router.router_count > MOST_ROUTERS:
            raise InputError(
                f"scout keeps a map at every router, and takes up to {MOST_ROUTERS:,} routers. "
                "Use a smaller network or another controller."
            )
        self.route_limit = MOST_BYTES
        self.watches = tuple(Watch() for _ in router.ports)
        self.atlas = Atlas(router.router_count, len(router.ports))
        self.advert = np.zeros(ADVERT, np.int32)
        self.news, self.news_ports = np.zeros((2, 64), np.int64)

    def on_start(self, router: Router) -> None:
        self.started = self.last_tick = self.last_busy = router.now
        for port in range(len(router.ports)):
            self.watches[port].round_trip = SECOND // 2  # until one is measured
            self.on_port(router, port)
        interval = self.parameters.probe_interval
        router.set_timer(interval + router.random.below(interval), Timer.TICK)

    def on_port(self, router: Router, port: int) -> None:
        if router.ports[port].is_up:
            self.probe(router, port)
        else:
            self.watches[port].is_dead = True
            self.advertise(router, port)

    def on_timer(self, router: Router, name: int, key: int) -> None:
        if name == Timer.TICK:
            self.tick(router)
        elif router.now >= self.next_flood:
            self.flood(router)

    @rare
    def on_message(self, router: Router, packet: Packet) -> None:
        header, port = self.header(packet), packet.port
        message = header.pop()
        if message == Message.PROBE:
            self.on_probe(router, packet)
        elif message == Message.ECHO:
            self.on_echo(router, port, header)
            router.drop(packet)
        elif message == Message.NEWS:
            self.on_news(router, port, header)
            router.drop(packet)
        else:
            self.on_notice(router, packet, message)

    # Measuring

    @rare
    def tick(self, router: Router) -> None:
        now, packets = router.now, 0
        for port in range(len(router.ports)):
            packets += self.watches[port].packets
        for port in range(len(router.ports)):
            watch = self.watches[port]
            watch.earned += watch.packets / PACKETS_FOR_PROBE + packets / PACKETS_FOR_SIDE_PROBE
            is_in_use = watch.packets > 0
            watch.note_data(now - self.last_tick, self.parameters.memory)
            watch.is_dead |= watch.has_gone_silent(now)
            if router.ports[port].is_up and self.is_probe_due(router, port, is_in_use):
                self.probe(router, port)
            self.advertise(router, port)
        self.last_tick, self.last_busy = now, now if packets > 0 else self.last_busy
        ticks = IDLE_TICKS if now - self.last_busy > SECOND else 1
        # Unevenly, or probes could lock on to even traffic and always wait behind a packet.
        ticks_late = TICK_JITTER * router.random.uniform()
        router.set_timer((ticks + ticks_late) * self.parameters.probe_interval, Timer.TICK)

    def is_probe_due(self, router: Router, port: int, is_in_use: bool) -> bool:
        watch, bandwidth = self.watches[port], router.ports[port].bandwidth
        waited = router.now - watch.last_probed
        is_in_doubt = watch.is_overdue(router.now) and not watch.is_dead
        is_its_turn = is_in_use or waited >= SIDE_PROBE_TICKS * self.parameters.probe_interval
        is_paid_for = watch.earned >= 1 and is_its_turn
        haste = LOSSY_HASTE if watch.sure_loss() > 0 else 1
        if not (is_in_doubt or is_paid_for or haste * waited >= self.parameters.idle_interval):
            return False
        if watch.link_back == NO_LINK:  # the echo's way
            watch.link_back = self.atlas.find(router.ports[port].neighbour, router.id)
        load = max(watch.load(bandwidth), self.atlas.rows[watch.link_back, Column.LOAD] / WHOLE)
        spare = 1.0 if is_in_doubt else max(0.0, 1 - 2 * load)
        share = max(LEAST_PROBE_SHARE, MOST_PROBE_SHARE * spare)
        return bool(waited * bandwidth * share >= EXCHANGE_BITS * SECOND)

    @rare
    def probe(self, router: Router, port: int) -> None:
        watch, packet = self.watches[port], self.new_message(router, port)
        watch.note_probe(router.now)
        watch.sent += 1
        header = self.header(packet)
        header.push(watch.sent)
        header.push(stamp_of(router.now))
        header.push(router.boots)
        header.push(Message.PROBE)
        router.send(port, packet)

    def on_probe(self, router: Router, packet: Packet) -> None:
        """It turns into its own echo."""
        header, port = self.header(packet), packet.port
        watch, boots, stamp = self.watches[port], header.pop(), header.pop()
        watch.heard += 1
        for number in (watch.heard, packet.size, ticks_since(stamp, router.now), stamp):
            header.push(number)
        header.push(Message.ECHO)
        router.send(port, packet)
        if boots != watch.neighbour_boots:
            watch.neighbour_boots = boots
            self.send_again(router, port, -1, watch.sent)
        if watch.is_dead and router.now - watch.last_probed > SECOND // 10 + watch.patience():
            self.probe(router, port)

    def on_echo(self, router: Router, port: int, header: ScoutHeader) -> None:
        round_trip, one_way = ticks_since(header.pop(), router.now), header.pop()
        size, heard, number = header.pop(), header.pop(), header.pop()
        watch, bandwidth = self.watches[port], router.ports[port].bandwidth
        if not watch.settled < number <= watch.sent or not router.ports[port].is_up:
            return  # overtaken when the delay fell, or from before a restart
        if one_way > round_trip:  # the two clocks differ
            one_way = round_trip // 2
        since, lost = watch.settled, number - heard - watch.lost
        watch.settled, watch.lost = number, number - heard
        watch.note_echo(round_trip << TICK_BITS, number - since, lost)
        watch.note_delay((one_way << TICK_BITS) - size * 8 * SECOND / bandwidth, bandwidth)
        if lost != 0:
            self.send_again(router, port, since, number)
        self.advertise(router, port)

    def on_notice(self, router: Router, packet: Packet, message: int) -> None:
        """A flow has moved. Its rate is on top; then come its ports, each odd if it counts."""
        header = self.header(packet)
        rate, turn = header.pop(), header.pop()
        port, sign = turn >> 1, 1 if message == Message.JOINING else -1
        self.watches[port].rate.shift(sign * (turn & 1) * rate / SECOND)
        if header.is_empty():
            router.drop(packet)
        else:
            header.push(rate)
            header.push(message)
            router.send(port, packet)

    # Telling

    @rare
    def advertise(self, router: Router, number: int) -> None:
        """Flood what is known of the link at port `number`, if the map has it wrong."""
        port, watch, advert = router.ports[number], self.watches[number], self.advert
        if not (watch.is_measured or watch.is_dead):
            return
        if watch.link == NO_LINK:
            watch.link = self.atlas.find(router.id, port.neighbour)
        link, rows = watch.link, self.atlas.rows
        load, loss = watch.load(port.bandwidth), watch.sure_loss()
        delay = min(max(1, int(watch.delay) >> TICK_BITS), STAMP_MASK >> 1)
        delay = DOWN if watch.is_dead else delay
        kbps = min(max(1, round(port.bandwidth / 1000)), 2**31 - 1)
        told_load, told_loss = rows[link, Column.LOAD] / WHOLE, rows[link, Column.LOSS] / WHOLE
        is_changed = delay != rows[link, Column.DELAY] or kbps != rows[link, Column.KBPS]
        if abs(loss - told_loss) > LOSS_STEP * told_loss + 0.5 / WHOLE:
            is_changed, told_loss = True, loss
        if not is_changed:
            # Near a full link a small step in load is a large one in price.
            step = LOAD_STEP * max(LOAD_STEP, abs(1 - load)) + watch.load_error(port.bandwidth)
            is_news = abs(load - told_load) > step and max(load, told_load) > LEAST_LOAD
            if not is_news or router.now - watch.last_advertised < self.pace():
                return
        room = port.queue_limit / (watch.packet_size() if port.queue_in_bytes else 1)
        advert[Column.SOURCE], advert[Column.TARGET] = router.id, port.neighbour
        # Versions follow the clock, so that those after a restart beat those before it.
        advert[Column.VERSION] = max(rows[link, Column.VERSION] + 1, router.now // VERSION_TIME)
        advert[Column.PORT], advert[Column.DELAY], advert[Column.KBPS] = number, delay, kbps
        advert[Column.LOSS] = round(WHOLE * told_loss)
        advert[Column.LOAD] = round(WHOLE * min(load, 1000.0))
        advert[Column.ROOM] = round(min(room, 1e6))
        watch.last_advertised = router.now
        self.learn(router, link, NO_PORT)

    def pace(self) -> float:
        """The least time between two adverts of one link's load."""
        everything = self.atlas.length * ADVERT_BITS * SECOND / self.atlas.typical_bandwidth()
        return max(LEAST_PACE, everything / NEWS_SHARE)

    def on_news(self, router: Router, port: int, header: ScoutHeader) -> None:
        self.watches[port].heard += 1
        advert = self.advert
        while not header.is_empty():
            for column in range(ADVERT):
                advert[column] = header.pop()
            link = self.atlas.find(advert[Column.SOURCE], advert[Column.TARGET])
            if advert[Column.VERSION] > self.atlas.rows[link, Column.VERSION]:
                self.learn(router, link, port)

    @rare
    def learn(self, router: Router, link: int, from_port: int) -> None:
        """Put `self.advert` on the map, and see that the neighbours hear of it."""
        is_changed = self.atlas.install(link, self.advert)
        if is_changed and self.advert[Column.TARGET] == router.id:  # the way back may have too
            self.watches[router.port_to(self.advert[Column.SOURCE])].earned = 1.0
        self.news[self.news_count], self.news_ports[self.news_count] = link, from_port
        self.news_count += 1
        due = max(router.now, self.last_flood + (URGENT_GAP if is_changed else ROUTINE_GAP))
        if self.news_count == len(self.news):
            self.flood(router)
        elif due < self.next_flood:
            self.next_flood = due
            router.set_timer(due - router.now, Timer.FLOOD)

    @rare
    def flood(self, router: Router) -> None:
        for port in range(len(router.ports)):
            packet = self.new_message(router, port)
            for place in range(self.news_count):
                if self.news_ports[place] != port:
                    packet = self.add_news(router, port, packet, self.news[place])
            self.send_news(router, port, packet)
        self.news_count, self.last_flood, self.next_flood = 0, router.now, NEVER

    @rare
    def send_again(self, router: Router, port: int, after: int, until: int) -> None:
        """Repeat the adverts that were last sent in these messages. A probe follows each packet,
        so that another loss costs only that one."""
        packet, rows = self.new_message(router, port), self.atlas.rows
        first = sent = self.watches[port].sent
        for link in range(self.atlas.length):
            if after < rows[link, Column.SENT_IN + port] <= until and rows[link, Column.VERSION]:
                packet = self.add_news(router, port, packet, link)
            if self.watches[port].sent != sent:
                self.probe(router, port)
                sent = self.watches[port].sent
        self.send_news(router, port, packet)
        if self.watches[port].sent != first:
            self.probe(router, port)

    def add_news(self, router: Router, port: int, packet: Packet, link: int) -> Packet:
        """Returns the packet that has room for the next."""
        rows, header = self.atlas.rows, self.header(packet)
        for column in range(ADVERT - 1, -1, -1):
            header.push(rows[link, column])
        rows[link, Column.SENT_IN + port] = self.watches[port].sent + 1
        if len(header.stack) + LONGEST_ADVERT < MOST_BYTES:
            return packet
        self.send_news(router, port, packet)
        return self.new_message(router, port)

    @rare
    def send_news(self, router: Router, port: int, packet: Packet) -> None:
        if self.header(packet).is_empty():
            router.drop(packet)
        else:
            self.watches[port].sent += 1
            self.header(packet).push(Message.NEWS)
            router.send(port, packet)

    @rare
    def new_message(self, router: Router, port: int) -> Packet:
        packet = router.new_packet(router.ports[port].neighbour)
        packet.priority = True
        return packet

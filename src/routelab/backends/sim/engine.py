"""The simulator's event loop."""

from routelab.backends.sim.calendar import Calendar
from routelab.backends.sim.link import Link, Wakeup
from routelab.backends.sim.lookahead import SPAN_BITS, Lookahead
from routelab.compiled import Struct, at, usually
from routelab.runtime.network import Network
from routelab.runtime.packet import Event, Kind, Loss, Packet


class Engine(Struct):
    network: Network
    calendar: Calendar
    looks_ahead: bool
    span: int
    lookahead: Lookahead

    def run(self, until: int, most_events: int) -> bool:
        """Handle the events before `until`. False if it stopped after `most_events` of them."""
        network, calendar = self.network, self.calendar
        desk = network.desk
        for _ in range(most_events):
            self._carry_out_requests()  # of the last event, or of Python between two calls
            address = calendar.take_before(until)
            if address == 0:
                desk.now = until
                return True
            if self.looks_ahead and calendar.today >> SPAN_BITS != self.span:
                self.span = calendar.today >> SPAN_BITS
                self.lookahead.read(calendar, self.span)
            event = at(Event, address)
            desk.now = event._time
            if usually(event._kind == Kind.PACKET):
                self._arrive(at(Packet, address))
            elif event._kind == Kind.BACKEND:
                self._send_next(at(Link, at(Wakeup, address).link))
            else:
                network.wake(event)
        return False

    def empty_queue(self, link: Link) -> None:
        while link.has_waiting():
            self.network.lose(link.take(), Loss.LINK_DOWN)

    def _carry_out_requests(self) -> None:
        while True:
            address = self.network.next_request()
            if address == 0:
                return
            if at(Event, address)._kind == Kind.PACKET:
                self._send(at(Packet, address), self.network.desk.now)
            else:
                self.calendar.schedule(at(Event, address))

    def _send(self, packet: Packet, now: int) -> None:
        link = at(Link, packet._place)
        if not link.is_up:
            self.network.lose(packet, Loss.LINK_DOWN)
        elif link.busy_until <= now and not link.will_wake:
            link.transmit(packet, now)
            self.calendar.schedule(packet)
        elif not link.admit(packet):
            self.network.lose(packet, Loss.QUEUE)
        elif not link.will_wake:
            self._call_back(link)

    def _send_next(self, link: Link) -> None:
        link.will_wake = False
        if link.has_waiting():  # unless the link went down meanwhile
            packet = link.take()
            link.transmit(packet, link.busy_until)
            self.calendar.schedule(packet)
            if link.has_waiting():
                self._call_back(link)

    def _call_back(self, link: Link) -> None:
        link.will_wake = True
        link.wakeup._time = link.busy_until
        self.calendar.schedule(link.wakeup)

    def _arrive(self, packet: Packet) -> None:
        link = at(Link, packet._place)
        if link.has_lost(packet):
            self.network.lose(packet, Loss.LINK_DOWN)
        elif link.loss > 0.0 and link.random.uniform() < link.loss:
            self.network.lose(packet, Loss.LINK_ERROR)
        else:
            self.network.receive(link, packet)

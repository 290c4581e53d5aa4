"""Hooks that run as plain Python, called from the compiled engine.

They work on the same memory as compiled ones, and what they ask of the router is done by the same
machine code, so the two modes give the same results.
"""

import contextlib
import functools
import operator
import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property
from threading import get_ident
from types import SimpleNamespace
from typing import Any, NoReturn

from routelab.compiled import address_of, at, lent, machine_address
from routelab.compiled.lending import GONE, Spent, end_loans, spend
from routelab.compiled.native import unbound_native
from routelab.compiled.primitives import owns_memory
from routelab.compiled.rules import whole
from routelab.compiled.struct import leave_to_python
from routelab.runtime import watchdog
from routelab.runtime.faults import FAULTS, explained
from routelab.runtime.layer import Hook, Layer
from routelab.runtime.packet import NO_PORT, Loss, Packet, PacketQueue
from routelab.runtime.port import Port
from routelab.runtime.random import Random
from routelab.runtime.router import Router
from routelab.runtime.routing_table import RoutingTable

PROGRESS_INTERVAL = 0.2
ACTIONS = (
    "new_packet_at",
    "take_at",
    "send",
    "deliver",
    "drop",
    "hold",
    "pad",
    "set_timer",
    "record",
)
_view_of_packet: Callable[[int], Packet] = Packet.from_address  # type: ignore[attr-defined]


class _Actions(Router):
    """Those that give a packet, which machine code can hand to Python only as an address."""

    def new_packet_at(self, destination: int) -> int:
        return address_of(self.new_packet(destination))

    def take_at(self, queue: PacketQueue) -> int:
        return address_of(self.take(queue))


@functools.cache
def _machine_code() -> SimpleNamespace:
    code = {name: unbound_native(_Actions, getattr(_Actions, name)) for name in ACTIONS}
    return SimpleNamespace(
        **code,
        uniform=unbound_native(Random, Random.uniform),
        port_for=unbound_native(RoutingTable, RoutingTable.port_for),
    )


def _not_yet(*arguments: Any) -> NoReturn:
    raise RuntimeError("only a hook can ask this of the router. Move it to on_start")


_IN_CONSTRUCTOR = SimpleNamespace(**dict.fromkeys(ACTIONS, _not_yet))


class _Ports(tuple[Port, ...]):
    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        if type(index) is not slice and not 0 <= index < len(self):
            raise IndexError("this router has no such port")
        return tuple.__getitem__(self, index)


class PlainRandom(Random):
    def uniform(self) -> float:
        return _machine_code().uniform(address_of(self))  # type: ignore[no-any-return]


class PlainRoutingTable(RoutingTable):
    def port_for(self, destination: int, flow_key: int) -> int:
        destination, key = whole(destination, "the destination"), whole(flow_key, "the flow_key")
        return _machine_code().port_for(address_of(self), destination, key)  # type: ignore[no-any-return]


def _read_only_array(name: str) -> property:
    def get(table: RoutingTable) -> Any:
        array = RoutingTable.layout[name].__get__(table, RoutingTable).view()  # type: ignore[attr-defined]
        array.flags.writeable = False
        return array

    return property(get)


for _name in ("only_port", "port_sets", "distance", "port_cost"):
    setattr(PlainRoutingTable, _name, _read_only_array(_name))


class PlainRouter(Router):
    """The router as a user's Python sees it, in hooks and in `__init__`."""

    _code: Any = _IN_CONSTRUCTOR
    _has_lost_queue: Any = False
    _at: Any
    _clock: Any
    """The desk itself, and not a view of it."""
    _queues: dict[int, object]

    now = property(operator.attrgetter("_clock.now"))  # which calls no Python

    @classmethod
    def of(cls, router: Router) -> "PlainRouter":
        view = at(cls, address_of(router))
        vars(view).update(_at=address_of(router), _clock=router._desk, _queues={})
        return view

    @cached_property
    def ports(self) -> _Ports:  # type: ignore[override]
        return _Ports(at(Router, address_of(self)).ports)

    @cached_property
    def random(self) -> Random:  # type: ignore[override]
        is_running = self._code is not _IN_CONSTRUCTOR
        return at(
            PlainRandom if is_running else Random, address_of(at(Router, address_of(self)).random)
        )

    @cached_property
    def ospf(self) -> RoutingTable:  # type: ignore[override]
        return at(PlainRoutingTable, address_of(at(Router, address_of(self)).ospf))

    def new_packet(self, destination: int) -> Packet:
        address = self._code.new_packet_at(self._at, whole(destination, "the destination"))
        return lent(_view_of_packet(address))

    def pad(self, packet: Packet, size: int) -> None:
        self._code.pad(self._at, _packet_at(packet), whole(size, "the size"))

    def send(self, port: int, packet: Packet) -> None:
        address = _packet_at(packet)
        self._code.send(self._at, whole(port, "the port"), address)
        spend(packet)

    def deliver(self, packet: Packet) -> None:
        self._code.deliver(self._at, _packet_at(packet))
        spend(packet)

    def drop(self, packet: Packet, cause: int = int(Loss.CONTROLLER)) -> None:
        self._code.drop(self._at, _packet_at(packet), whole(cause, "the cause"))
        spend(packet)

    def hold(self, queue: PacketQueue, packet: Packet) -> None:
        self._code.hold(self._at, _queue_at(queue), _packet_at(packet))
        if owns_memory(queue) and len(queue) == 1:  # Python's own, which it may throw away
            lose = functools.partial(vars(self).__setitem__, "_has_lost_queue")
            self._queues[address_of(queue)] = weakref.ref(queue, lose)

    def take(self, queue: PacketQueue) -> Packet:
        packet = lent(_view_of_packet(self._code.take_at(self._at, _queue_at(queue))))
        if len(queue) == 0:
            self._queues.pop(address_of(queue), None)
        return packet

    def set_timer(self, delay: float, name: int = 0, key: int = 0) -> None:
        name, key = whole(name, "the name"), whole(key, "the key")
        self._code.set_timer(self._at, _real(delay, "the delay"), name, key)

    def record(self, series: int, value: float, port: int = NO_PORT) -> None:
        series, port = whole(series, "the series"), whole(port, "the port")
        self._code.record(self._at, series, _real(value, "the value"), port)


def run_as_plain_python(layer: Layer[Any], router: PlainRouter) -> None:
    """Have the engine call `layer`'s hooks themselves, and not machine code made from them."""
    vars(router)["_code"] = _machine_code()
    vars(router).pop("random", None)
    leave_to_python(layer)
    hooks = _hooks_of(layer, router)
    vars(layer)["its hooks"], layer._hooks_id = hooks, id(hooks)
    layer._entry = machine_address(at(Layer, address_of(layer))._dispatch_to_python)
    watchdog.start_watching()


def _hooks_of(layer: Layer[Any], router: PlainRouter) -> Callable[[int, int, int], None]:
    desk, calls = router._clock, watchdog.calls
    with_packet: dict[int, Callable[[Router, Packet], None]] = {
        Hook.PACKET: layer.on_packet,
        Hook.DATA: layer.on_data,
        Hook.DELIVERY: layer.on_delivery,
    }

    def call(hook: int, first: int, second: int) -> None:
        thread = get_ident()
        calls[thread] = [watchdog.HOOK_PATIENCE]
        try:
            if hook in with_packet:
                with_packet[hook](router, lent(_view_of_packet(first)))
            elif hook == Hook.TIMER:
                layer.on_timer(router, first, second)
            elif hook == Hook.PORT:
                layer.on_port(router, first)
            else:
                layer.on_start(router)
        except FAULTS as error:
            raise explained(error) from error
        finally:
            calls.pop(thread, None)
            end_loans()
        if router._has_lost_queue:
            raise layer._place_of(hook).fault("a PacketQueue was thrown away with packets in it.")
        if time.monotonic() > desk.next_progress:  # the engine's own slices may take minutes
            desk.next_progress = time.monotonic() + PROGRESS_INTERVAL
            desk.on_progress(desk.now)

    return call


@contextlib.contextmanager
def strict_numbers() -> Iterator[None]:
    """An element of a numpy array divides by zero with only a warning. Compiled code raises."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".* encountered in scalar ", RuntimeWarning)
        yield


def _packet_at(packet: object) -> int:
    if type(packet) is not Packet:
        if type(packet) is Spent:
            raise ValueError(GONE)
        raise TypeError(f"the packet must be a Packet, and this is {type(packet).__name__}")
    return address_of(packet)


def _queue_at(queue: object) -> int:
    if not isinstance(queue, PacketQueue):
        raise TypeError(f"the queue must be a PacketQueue, and this is {type(queue).__name__}")
    return address_of(queue)


def _real(number: Any, what: str) -> float:
    if not hasattr(number, "__float__"):  # `float` alone would read text
        raise TypeError(f"{what} must be a number, and this is {number!r:.60}")
    return float(number)

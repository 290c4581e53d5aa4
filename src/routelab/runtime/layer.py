"""The base classes of a router's layers: OSPF, one routing controller, and a shaper.

Each router has an instance of its own, which is all the state that the layer has there. It is
built in Python, at the start and again after the router has failed. Its hooks are compiled,
unless `plain.py` runs them.
"""

import functools
import typing
from collections.abc import Iterable
from enum import IntEnum
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from routelab.compiled import Struct, address_of, array_at, at, call_python, lent, usually
from routelab.compiled.places import Place
from routelab.runtime.header import Header, Route
from routelab.runtime.packet import Packet
from routelab.runtime.router import Router

H = TypeVar("H", bound=Header)


class Parameters(BaseModel):
    """The base of a layer's parameters: the keys of its table in a scenario."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _read_written_defaults(cls, given: Any) -> Any:
        """So that a default may be written as a scenario would: `period: Duration = "10ms"`."""
        fields = cls.model_fields.items()
        written = {name: each.default for name, each in fields if isinstance(each.default, str)}
        return written | given if isinstance(given, dict) else given


class Hook(IntEnum):
    START = 0
    DATA = 1
    PACKET = 2
    TIMER = 3
    PORT = 4
    DELIVERY = 5


class Layer(Struct, Generic[H]):
    """Override the hooks that you need. Name the header in brackets: `Controller[MyHeader]`.

    Annotate `parameters` with your own `Parameters` class.
    """

    Item: ClassVar[Any] = Header

    beside_ospf: ClassVar[bool] = False
    """Whether OSPF runs too. The layer can then read `router.ospf`, and pays for it."""
    series_names: ClassVar[tuple[str, ...]] = ()
    """The time series that it gives to `router.record`, which takes their numbers."""
    learned_fields: ClassVar[tuple[str, ...]] = ()
    """What `save_state` keeps. In a dotted name, `*` stands for every key of a `Table`."""
    learned_under: ClassVar[tuple[str, ...]] = ()
    """The parameters that must be the same in a run that loads it."""
    plain_python: ClassVar[bool] = False
    """Whether its hooks are never compiled, whatever the scenario says."""
    data_has_header: ClassVar[bool] = True
    """If not, only its own control packets carry the header, and data pays nothing for it."""
    prefetch_key: ClassVar[str | None] = "destination"
    """For speed alone: the key that a hop looks up in the layer's first `Table`. It may name a
    `UInt16` in the header of control packets, or be None if most hops look nothing up."""

    _entry: int
    _hooks_id: int
    _is_on_data: bool
    _header_offset: int
    _header_bytes: int
    _route_offset: int
    _entry_bytes: int
    _key_offset: int
    route_limit: int
    """The most entries that the header's route must hold. Set it in `__init__`."""
    is_frozen: bool
    """If so, the layer must leave its `learned_fields` as they were loaded."""

    open_fields = ("route_limit",)

    def __new__(cls, parameters: Any = None, *others: Any) -> typing.Self:
        layer = super().__new__(cls)
        if isinstance(parameters, Parameters):  # here, so that no `__init__` can forget it
            layer.parameters = parameters
        return layer

    def __init__(self, parameters: Any, router: Router) -> None:
        self.parameters = parameters

    @classmethod
    def parameter_class(cls) -> type[Parameters]:
        return _parameter_class_of(typing.cast(Any, cls))

    @classmethod
    def check_parameters(cls, parameters: Any) -> None:
        """Raise `InputError` for parameters that are valid, but not for this class."""

    def result_tables(self, router: Router) -> Iterable[tuple[str, dict[str, Any]]]:
        """Rows to store with the results, as (table, columns). Plain Python, at the run's end."""
        return ()

    def before_saving(self) -> None:
        """Finish any learning that was put off until it is needed. Plain Python."""

    def header(self, packet: Packet) -> H:
        """This layer's header in `packet`."""
        if not self.data_has_header and packet.is_data:
            raise ValueError("this controller has declared that data has no header")
        header: H = at(self.Item, packet._address + self._header_offset)
        return lent(header)

    def wire_size(self, packet: Packet) -> int:
        """The bytes that `packet` would take on the wire now, with this layer's header."""
        if packet.is_data and not self._is_on_data:
            return packet._bare_size
        size = packet._bare_size + self._header_bytes
        if self._entry_bytes != 0:
            size += self._entry_bytes * at(Route, packet._address + self._route_offset).length
        return size

    def on_start(self, router: Router) -> None:
        """The router has started, at time 0 or after a failure."""

    def on_data(self, router: Router, packet: Packet) -> None:
        """An application at this router has sent `packet`."""
        self.on_packet(router, packet)

    def on_packet(self, router: Router, packet: Packet) -> None:
        """`packet` has come in on `packet.port`. This router may be its destination."""
        router.drop(packet)

    def on_timer(self, router: Router, name: int, key: int) -> None:
        """A timer from `router.set_timer` has run out."""

    def on_port(self, router: Router, port: int) -> None:
        """`port` has lost its carrier or got it back."""

    def on_delivery(self, router: Router, packet: Packet) -> None:
        """For a shaper: `packet` is being delivered here. It may be read, but is not in hand."""

    def _key_in_table(self, packet: Packet) -> int:
        in_header = array_at(address_of(packet) + self._key_offset, (1,), np.uint16)[0]
        return packet.destination if self._key_offset == 0 or packet.is_data else int(in_header)

    def _dispatch(self, router: Router, hook: int, first: int, second: int) -> None:
        if usually(hook == Hook.PACKET):
            self.on_packet(router, at(Packet, first))
        elif hook == Hook.DATA:
            self.on_data(router, at(Packet, first))
        elif hook == Hook.TIMER:
            self.on_timer(router, first, second)
        elif hook == Hook.DELIVERY:
            self.on_delivery(router, at(Packet, first))
        elif hook == Hook.PORT:
            self.on_port(router, first)
        else:
            self.on_start(router)

    def _dispatch_to_python(self, router: Router, hook: int, first: int, second: int) -> None:
        call_python(self._hooks_id, hook, first, second)

    def _place_of(self, hook: int) -> Place:
        function = getattr(type(self), f"on_{Hook(hook).name.lower()}")
        return Place.of_function(type(self).on_packet if function is Layer.on_data else function)


class Controller(Layer[H]):
    """Decides where data goes. It sees every data packet, and its own control packets."""


class Shaper(Layer[H]):
    """Decides when data leaves the router where it enters the network.

    `on_data` gets each such packet after the controller has chosen `packet.port`. Transit and
    control packets pass it by. `on_packet` gets only the shapers' own control packets.
    """

    def on_data(self, router: Router, packet: Packet) -> None:
        router.send(packet.port, packet)


@functools.lru_cache(maxsize=64)  # a sweep asks many times at every point
def _parameter_class_of(layer: type) -> type[Parameters]:
    return typing.cast(type[Parameters], typing.get_type_hints(layer).get("parameters", Parameters))

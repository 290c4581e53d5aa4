"""The base of the scenario's models, which turns any fault into one message with its place."""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from routelab import units
from routelab.errors import InputError, suggestion


class PlacedError(InputError):
    """A fault at a key, such as `flows[2].rate`."""

    def __init__(self, keys: Iterable[str | int], reason: str) -> None:
        self.keys, self.reason = tuple(keys), reason
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        super().__init__(f"{place.removeprefix('.')}: {reason}" if place else reason)

    def __reduce__(self) -> Any:
        return PlacedError, (self.keys, self.reason)


@contextmanager
def within(*keys: str | int) -> Iterator[None]:
    """Put `keys` before the place of any fault in the block."""
    try:
        yield
    except (ValidationError, InputError) as error:
        fault = _placed(error)
        raise PlacedError((*keys, *fault.keys), fault.reason) from None


def _placed(error: Exception) -> PlacedError:
    if not isinstance(error, ValidationError):
        return error if isinstance(error, PlacedError) else PlacedError((), str(error))
    first = error.errors()[0]
    if cause := first.get("ctx", {}).get("error"):
        fault = _placed(cause)
        return PlacedError((*first["loc"], *fault.keys), fault.reason)
    if first["type"] == "missing":
        return PlacedError(first["loc"], "this key is missing. Add it.")
    if first["type"] == "greater_than" and first["input"] == 0:  # as a number, in any unit
        return PlacedError(first["loc"], "it must be over zero.")
    wanted = _PLAIN_WORDS.get(first["type"], first["msg"].removeprefix("Input should be "))
    return PlacedError(first["loc"], f"{first['input']!r:.80} does not fit. It should be {wanted}.")


_PLAIN_WORDS = {
    "model_type": "a table of keys",
    "list_type": "a list. In TOML, a list of tables has double brackets, as in [[flows]]",
    "string_type": "text in quotes",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_type": "a whole number",
}


def check_keys(given: Mapping[str, Any], valid: Collection[str]) -> None:
    for key in given:
        if key not in valid:
            raise PlacedError([str(key)], f"unknown key. {suggestion(str(key), valid)}")


class Model(BaseModel):
    """Built wrongly, in Python or from a file, it raises `InputError`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    if not TYPE_CHECKING:  # type checkers go by the fields

        def __init__(self, /, **keys):
            with within():
                super().__init__(**keys)

        # Otherwise pydantic validates a table by calling this, and so runs every check twice.
        __init__.__pydantic_base_init__ = True

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config.get("extra") != "allow":
            check_keys(given, cls.model_fields)
        return given


def snapshot(value: object) -> list[object]:
    """A field's value, with its items if it is a list, since those can be changed in place."""
    return [value, *value] if isinstance(value, list) else [value]


def are_the_same(then: list[object], value: object) -> bool:
    """Whether `then`, a snapshot, is still one of `value`."""
    now = snapshot(value)
    return len(then) == len(now) and all(map(operator.is_, then, now))


def _read_by(parse: Callable[[object], object]) -> BeforeValidator:
    def check(text: object) -> object:
        parse(text)
        return text

    return BeforeValidator(check)


def _router_name(name: object) -> object:
    """A networkx node may be a number or a tuple. Its router's name is its text."""
    return name if isinstance(name, list | dict | None) else str(name)


def _rate(text: object) -> float:
    return units.packets_per_second(text, packet_bytes=1)


# A scenario keeps quantities as the user wrote them, once they are known to be readable.
TimeText = Annotated[str, _read_by(units.nanoseconds)]
SizeText = Annotated[str, _read_by(units.byte_count)]
BandwidthText = Annotated[str, _read_by(units.bits_per_second)]
RateText = Annotated[str, _read_by(_rate)]
RouterName = Annotated[str, BeforeValidator(_router_name)]

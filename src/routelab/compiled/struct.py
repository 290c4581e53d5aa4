"""`Struct`: an annotated class laid out as one C struct, which machine code can work on.

What a field's annotation makes of it:

- `int`, `float`, `bool`, or a narrower type such as `Int32`: a number. It starts at 0, or at
  its class default, and is always read as a full `int` or `float`.
- `Ints`, `Floats` and the like: a numpy array, empty until it is set.
- A `Value` class: that value, embedded.
- Any other `Struct` class: a reference. Reading it before it is set raises, with any `Advice`.
- `tuple[SomeStruct, ...]`: a fixed sequence of references.
- A pydantic model: machine code sees its numbers as they were when the field was set.
- Anything else stays an ordinary attribute, which only Python sees.

Machine code counts no references. A struct built in Python keeps alive what Python assigns to
it; a struct that is only a view of memory (see `at`) cannot, and refuses such assignments.
"""

import ctypes
import functools
import inspect
import operator
import struct as packing
import types
import typing
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Generic, NoReturn, TypeVar

import numpy as np

from routelab.compiled.lending import lent
from routelab.compiled.places import is_trusted
from routelab.compiled.primitives import address_of, array_at, at, owns_memory, side_by_side
from routelab.compiled.rules import bounds_of, checked_setattr

Int8 = Annotated[int, ctypes.c_int8]
Int16 = Annotated[int, ctypes.c_int16]
Int32 = Annotated[int, ctypes.c_int32]
UInt8 = Annotated[int, ctypes.c_uint8]
UInt16 = Annotated[int, ctypes.c_uint16]
UInt32 = Annotated[int, ctypes.c_uint32]
Float32 = Annotated[float, ctypes.c_float]

Ints = np.ndarray[tuple[int], np.dtype[np.int64]]
Int32s = np.ndarray[tuple[int], np.dtype[np.int32]]
Floats = np.ndarray[tuple[int], np.dtype[np.float64]]
IntGrid = np.ndarray[tuple[int, int], np.dtype[np.int64]]
FloatGrid = np.ndarray[tuple[int, int], np.dtype[np.float64]]

_NUMBERS = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}
MADE_TOGETHER = 64
MAKING_ARRAYS = "Write into the array with [:] =, or make one with a Table's memory.zeros"


class Field:
    """One field of a struct. ctypes itself reads and writes the plain kinds."""

    name: str
    offset: int
    is_fixed = False
    """Whether only Python may assign it. Machine code then reads it just once."""
    is_read_only = False
    """For a controller. See `rules.py`."""
    is_copied = has_defaults = False
    bounds: tuple[int, int] | None = None

    def __init__(self, ctype: Any) -> None:
        self.ctype = ctype


class Number(Field):
    def __init__(self, ctype: Any) -> None:
        super().__init__(ctype)
        self.bounds = bounds_of(ctype)


class Embedded(Field):
    is_copied = True

    def __init__(self, ctype: Any) -> None:
        super().__init__(ctype)
        self.has_defaults = has_defaults(ctype)


class _LentPart:
    """A value inside a struct that is lent is only lent too."""

    def __init__(self, field: Any) -> None:
        self.field = field

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        return self.field if struct is None else lent(self.field.__get__(struct))

    def __set__(self, struct: "Struct", value: Any) -> None:
        self.field.__set__(struct, value)


class Borrowed(Field):
    """A field that points at memory which something else must keep alive.

    Python reads it as the attribute `short_cut`. A struct has that itself if the value cannot
    change unseen, which is several times as quick. Otherwise the field's `__get__` answers.
    """

    def install(self, cls: type) -> None:
        self.short_cut = f"_{self.name} as kept"
        setattr(cls, self.short_cut, self)
        setattr(cls, self.name, property(operator.attrgetter(self.short_cut), self.write))

    def write(self, struct: "Struct", value: Any) -> None:
        raise NotImplementedError

    def slot(self, struct: "Struct") -> Any:
        return self.ctype.from_address(address_of(struct) + self.offset)

    def keep(self, struct: "Struct", value: object, needs_keeping: bool = True) -> None:
        if needs_keeping and not owns_memory(struct):
            place = f"{type(struct).__name__}.{self.name}"
            raise TypeError(f"{place} takes only arrays from a Memory. {MAKING_ARRAYS}")
        vars(struct)[self.name] = vars(struct)[self.short_cut] = value


class Array(Borrowed):
    def __init__(self, dtype: type[np.generic], dimensions: int) -> None:
        super().__init__(ctypes.c_int64 * (1 + dimensions))  # the address, then the shape
        self.dtype = np.dtype(dtype)
        self.dimensions = dimensions
        self._read_words = packing.Struct(f"{1 + dimensions}q").unpack_from

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        if struct is None:
            return self
        words = self._read_words(struct, self.offset)  # type: ignore[arg-type]
        kept_words, kept = vars(struct).get(self.name, (None, None))
        array = kept if words == kept_words else _array_in(words, self.dtype)
        if not self.is_read_only and is_left_to_python(struct):
            vars(struct)[self.short_cut] = array
        return array

    def write(self, struct: "Struct", array: Any) -> None:
        fits = isinstance(array, np.ndarray) and array.flags.c_contiguous
        if not fits or (array.dtype, array.ndim) != (self.dtype, self.dimensions):
            raise TypeError(
                f"{type(struct).__name__}.{self.name} must be a contiguous numpy array "
                f"of {self.dtype} with {self.dimensions} dimension(s)"
            )
        base = array.base if isinstance(array.base, np.ndarray) else array
        words = array.ctypes.data, *array.shape
        self.keep(struct, (words, array), needs_keeping=not isinstance(base.base, ctypes.Array))
        del vars(struct)[self.short_cut]  # machine code may assign another
        self.slot(struct)[:] = words


@functools.lru_cache(maxsize=4096)
def _array_in(words: tuple[int, ...], dtype: Any) -> Any:
    return array_at(words[0], words[1:], dtype.type)


class Advice(str):
    """How to have a reference set, as in `Annotated[SomeStruct, Advice("...")]`."""


class Reference(Borrowed):
    is_fixed = True

    def __init__(self, target: type["Struct"], advice: str = "Set it in __init__") -> None:
        super().__init__(ctypes.c_int64)
        self.target, self.advice = target, advice

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        if struct is None:
            return self
        address = self.slot(struct).value
        if address == 0:
            raise AttributeError(f"{owner.__name__}.{self.name} was never set. {self.advice}")
        return at(self.target, address)

    def write(self, struct: "Struct", value: Any) -> None:
        if not isinstance(value, self.target):
            raise TypeError(f"{type(struct).__name__}.{self.name} must be {self.target.__name__}")
        self.keep(struct, value)
        self.slot(struct).value = address_of(value)


class Mirrored(Borrowed, Embedded):
    """A Python object, of which machine code sees an embedded copy."""

    is_copied = False

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        return self if struct is None else self.slot(struct)


class Sequence(Mirrored):
    def write(self, struct: "Struct", items: tuple["Struct", ...]) -> None:
        items = tuple(items)
        if not all(isinstance(item, self.ctype.Item) for item in items):
            raise TypeError(f"{self.name} must hold only {self.ctype.Item.__name__}")
        addresses = np.array([address_of(item) for item in items], np.int64)
        self.keep(struct, items)
        vars(struct)[f"{self.name} addresses"] = addresses
        mirror = self.slot(struct)
        mirror.start, mirror.length = addresses.ctypes.data, len(items)


class Model(Mirrored):
    def write(self, struct: "Struct", model: object) -> None:
        self.keep(struct, model)
        mirror = self.slot(struct)
        for name in mirror.layout:
            setattr(mirror, name, getattr(model, name))


@functools.lru_cache(maxsize=256)
def _numbers_of(model: Any) -> type["Value"]:
    hints = {name: field.annotation for name, field in model.model_fields.items()}
    numbers = {name: hint for name, hint in hints.items() if hint in _NUMBERS}
    namespace = {"__annotations__": numbers, "__module__": model.__module__}
    namespace["python_only"] = tuple(name for name in hints if name not in numbers)
    mirror: Any = types.new_class(
        model.__name__, (Value,), exec_body=lambda ns: ns.update(namespace)
    )
    for field in mirror.layout.values():
        field.is_read_only = True
    return typing.cast(type[Value], mirror)


def _field_for(hint: Any) -> Field | None:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated and isinstance(arguments[1], Advice):
        return Reference(*arguments)
    if origin is Annotated:
        return Number(arguments[1]) if isinstance(arguments[1], type) else _field_for(arguments[0])
    if origin is np.ndarray:
        shape, dtype = map(typing.get_args, arguments)
        return Array(dtype[0], len(shape)) if shape and ... not in shape else None
    if origin is tuple and arguments and isinstance(arguments[0], StructMeta):
        return Sequence(_specialised(References, arguments[0]))
    if isinstance(hint, StructMeta):
        return Embedded(hint) if issubclass(hint, Value) else Reference(hint)  # type: ignore[arg-type]
    if hasattr(hint, "model_fields"):
        return Model(_numbers_of(hint))
    return Number(_NUMBERS[hint]) if hint in _NUMBERS else None


if typing.TYPE_CHECKING:  # ctypes' stubs accept any attribute, which would hide every typo
    from builtins import object as _Structure  # noqa: N812
    from builtins import type as _StructureMeta  # noqa: N812
else:
    _Structure, _StructureMeta = ctypes.Structure, type(ctypes.Structure)


class StructMeta(_StructureMeta):
    """Turns a class's annotations into its ctypes layout."""

    layout: dict[str, Field]
    """Every compiled field, the inherited ones first."""
    defaults: dict[str, Any]

    def __init__(cls, *arguments: Any) -> None:  # noqa: N805
        super().__init__(*arguments)
        hints = inspect.get_annotations(cls, eval_str=True)
        for name in {"layout", "defaults"} & {*hints, *vars(cls)}:
            raise TypeError(f"the name {name!r} is routelab's. Choose another")
        for base in cls.__mro__[1:]:  # `beside_ospf: bool = True` is no field
            for name, hint in inspect.get_annotations(base).items():
                if hint is ClassVar or getattr(hint, "__origin__", None) is ClassVar:
                    hints.pop(name, None)
        own = {name: field for name, hint in hints.items() if (field := _field_for(hint))}
        for base in cls.__bases__[1:]:  # ctypes would lay its fields over those of the first
            if getattr(base, "layout", {}).items() - getattr(cls.__base__, "layout", {}).items():
                raise TypeError(
                    f"only the first base may have fields. Make {base.__name__} a field"
                )
        cls.layout = getattr(cls, "layout", {}) | own
        given = ((name, vars(cls)[name]) for name in cls.layout if name in vars(cls))
        defaults = {name: value for name, value in given if not hasattr(value, "__get__")}
        cls.defaults = getattr(cls, "defaults", {}) | defaults
        for name in defaults:
            if isinstance(cls.layout[name], Reference | Sequence):
                raise TypeError(f"all routers would share one {name}. Set it in __init__")
            delattr(cls, name)  # a class attribute would hide the field
        is_routelabs = is_trusted(cls.__module__)
        if (not is_routelabs or "open_fields" in vars(cls)) and "__setattr__" not in vars(cls):
            cls.__setattr__ = checked_setattr  # type: ignore[method-assign, assignment]
        if own:
            cls._fields_ = [(name, field.ctype) for name, field in own.items()]
        for name, field in own.items():
            field.name, field.offset = name, getattr(cls, name).offset
            field.is_read_only = is_routelabs and name not in vars(cls).get("open_fields", ())
            if isinstance(field, Borrowed):
                field.install(cls)
            elif isinstance(field, Embedded) and getattr(cls, "is_lent", False):
                setattr(cls, name, _LentPart(getattr(cls, name)))


class Struct(_Structure, metaclass=StructMeta):
    """The base of every compiled class. See this module's description."""

    Item: ClassVar[Any]
    """In a generic class such as `Table[Learner]`, the class between the brackets."""
    open_fields: ClassVar[tuple[str, ...]]
    """Set by each class of routelab's that a controller can reach: the fields that it may write."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> typing.Self:
        struct = super().__new__(cls) if issubclass(cls, Value) else _beside_its_kind(cls)
        for name, field in cls.layout.items():
            if field.has_defaults:
                setattr(struct, name, field.ctype.__new__(field.ctype))
        for name, default in cls.defaults.items():
            setattr(struct, name, default.copy() if isinstance(default, np.ndarray) else default)
        return struct

    def __init__(self) -> None:
        pass

    def __class_getitem__(cls, item: Any) -> Any:
        return _specialised(cls, item) if isinstance(item, StructMeta) else cls

    def __repr__(self) -> str:
        numbers = (name for name, field in type(self).layout.items() if isinstance(field, Number))
        shown = (f"{name}={getattr(self, name)}" for name in numbers if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(shown)})"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} holds addresses, so it cannot be copied")


class Value(Struct):
    """A small struct of numbers that lives inside the struct that has it as a field."""


def _beside_its_kind(cls: Any) -> Any:
    """A struct of zeros. Those of one class share pages, so that the processor has few to find."""
    if not vars(cls).get("__spares__"):
        cls.__spares__ = list(side_by_side(cls, MADE_TOGETHER))
    return cls.__spares__.pop()


def first_addresses(struct: Struct) -> Ints:
    """The array by which machine code finds the items of the first tuple that `struct` holds."""
    arrays = (array for name, array in vars(struct).items() if name.endswith(" addresses"))
    return next(arrays, np.zeros(0, np.int64))


def has_defaults(cls: Any) -> bool:
    return bool(cls.defaults) or any(field.has_defaults for field in cls.layout.values())


def leave_to_python(struct: Struct) -> None:
    """Promise that machine code will assign no array of `struct`, or of those that it holds."""
    vars(struct)["left to Python"] = True
    for name in type(struct).layout:
        held = vars(struct).get(name)
        for part in held if isinstance(held, tuple) else (held,):
            if isinstance(part, Struct) and not is_left_to_python(part):
                leave_to_python(part)


def is_left_to_python(struct: Struct) -> bool:
    return "left to Python" in vars(vars(struct).get("its owner", struct))


def _specialised(generic: type[Struct], item: Any) -> Any:
    """Kept by `item`, so that it goes when a user's class does."""
    if "__specialised__" not in vars(item):
        item.__specialised__ = {}
    if generic not in item.__specialised__:
        namespace = {"Item": item, "__module__": generic.__module__}
        name = f"{generic.__name__}[{item.__name__}]"
        made = types.new_class(name, (generic,), exec_body=lambda ns: ns.update(namespace))
        item.__specialised__[generic] = made
    return item.__specialised__[generic]


S = TypeVar("S", bound=Struct)


class References(Value, Generic[S]):
    """What machine code sees of a tuple of structs."""

    start: int
    length: int

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[S]:
        return (self[index] for index in range(self.length))

    def __getitem__(self, index: int) -> S:
        if not 0 <= index < self.length:
            raise IndexError("index out of range")
        item: S = at(self.Item, at(_Address, self.start + 8 * index).address)
        return item


class _Address(Value):
    address: int


for _field in (*References.layout.values(), *_Address.layout.values()):
    _field.is_fixed = True

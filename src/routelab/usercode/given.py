"""A class that is given as itself. It may be a script's or a notebook's, which no worker could
import, or a module's whose file has changed since. So it travels by value, as it is in memory.
"""

import contextlib
import hashlib
import inspect
import io
import pickle
import pickletools
import sys
import types
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import cloudpickle

from routelab.compiled.native import forget_machine_code
from routelab.compiled.places import is_users_file
from routelab.compiled.struct import Borrowed, StructMeta
from routelab.errors import InputError
from routelab.runtime.faults import users_code
from routelab.usercode.code import OwnCode
from routelab.usercode.data_files import DataFile, spelled_out
from routelab.usercode.modules import local_modules


class GivenClass(OwnCode):
    def __init__(self, cls: Any, name: str = "", pickled: bytes = b"") -> None:
        self._class = cls
        self.name = self.class_name = name or cls.__name__
        if pickled:
            self._pickled = pickled

    @cached_property
    def digest(self) -> str:
        """It differs in each process, so runs that another process stored are never taken over."""
        parts = [self._pickled, *map(Path.read_bytes, self.files())]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:24]

    def files(self) -> list[Path]:
        file = getattr(sys.modules.get(self.load().__module__), "__file__", None)
        if file is None or not Path(file).is_file() or not is_users_file(file):
            return []
        path = Path(file).resolve()
        others = (Path(module.path) for module in local_modules(path, path.parent)[1].values())
        return list(dict.fromkeys([path, *filter(Path.exists, others)]))

    def data_files(self) -> list[DataFile]:
        return self._spelled_out

    @cached_property
    def _spelled_out(self) -> list[DataFile]:
        """The pickle has each text in its code and in the globals that it uses. It also names
        their source files, which no run reads."""
        texts = {text for _, text, _ in pickletools.genops(self._pickled) if isinstance(text, str)}
        found = spelled_out(texts, [Path.cwd()], Path.cwd())
        return sorted(file for file in found if file.path.suffix not in (".py", ".pyc"))

    def load(self) -> Any:
        if self._class is None:
            with users_code():
                self._class = pickle.loads(self._pickled)
        return self._class

    def load_for_a_run(self) -> Any:
        forget_machine_code(self.load())  # a global that it uses may have changed
        return self.load()

    def __reduce__(self) -> Any:
        return GivenClass, (None, self.name, self._pickled)

    @cached_property
    def _pickled(self) -> bytes:
        file = io.BytesIO()
        try:
            with _local_modules_by_value():
                _Pickler(file).dump(self._class)
        except Exception as error:
            raise InputError(
                f"{self.name} uses something that cannot be sent to a worker process ({error}). "
                f'Put the class in a file, and name it as "my_file.py:{self.name}".'
            ) from None
        return file.getvalue()


@contextlib.contextmanager
def _local_modules_by_value() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    local = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, types.ModuleType) and module.__name__ == name and name not in already
        if _is_local(module)
    ]
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def _is_local(module: types.ModuleType) -> bool:
    file = vars(module).get("__file__")
    is_ours = module.__name__.partition(".")[0] == "routelab"
    return not is_ours and isinstance(file, str) and file.endswith(".py") and is_users_file(file)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A struct's layout is fixed when its class is made, which cloudpickle does in two steps."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, PurePath):  # as one text, so that its file is found
            return type(thing), (str(thing),)
        if not isinstance(thing, StructMeta):
            return super().reducer_override(thing)
        cls: Any = thing
        if "Item" in vars(cls) and cls.__name__.endswith("]"):
            return cls.__base__.__class_getitem__, (cls.Item,)
        module = sys.modules.get(cls.__module__)
        is_named = getattr(module, cls.__qualname__, None) is cls and cls.__module__ != "__main__"
        if module and is_named and not _is_local(module):
            return NotImplemented
        hints = inspect.get_annotations(cls, eval_str=True)
        first = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
        first |= {"__annotations__": hints, **cls.defaults}
        made_with_class = {*first, *cls.layout, *_MADE_WITH_A_CLASS}
        made_with_class |= {x.short_cut for x in cls.layout.values() if isinstance(x, Borrowed)}
        rest = {name: each for name, each in vars(cls).items() if name not in made_with_class}
        return _new_struct_class, (cls.__name__, cls.__bases__, first), rest, None, None, _fill


_MADE_WITH_A_CLASS = (
    "layout",
    "defaults",
    "_fields_",
    "__dict__",
    "__weakref__",
    "__setattr__",
    "__specialised__",
    "__compiled__",
    "__spares__",
)


def _new_struct_class(name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> type:
    return types.new_class(name, bases, exec_body=lambda body: body.update(namespace))


def _fill(cls: type, members: dict[str, Any]) -> None:
    for name, member in members.items():
        setattr(cls, name, member)

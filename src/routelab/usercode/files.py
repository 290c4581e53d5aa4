"""A class that is named as `my_file.py:MyController`.

Its file and the local modules that it imports are read once. That text is what is keyed, stored
and sent to workers, so an edit during a study changes nothing in it.
"""

import functools
import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from routelab.errors import InputError, suggestion
from routelab.runtime import Controller, Shaper
from routelab.runtime.faults import users_code
from routelab.runtime.watchdog import watched
from routelab.usercode.code import OwnCode
from routelab.usercode.data_files import DataFile, placed, spelled_out, way_to
from routelab.usercode.importing import import_afresh
from routelab.usercode.modules import Module, local_modules, loose_libraries, texts_of


def names_a_class(name: object) -> bool:
    """Whether `name` is meant as a user's file, even if it is not written right."""
    return isinstance(name, str) and (":" in name or name.endswith(".py"))


class Snapshot(BaseModel):
    name: str
    folder: str
    main: str
    modules: dict[str, Module]
    """Their paths start from `folder`."""
    data_files: list[str] = []
    """The names of what else the code seems to read."""


class FileCode(OwnCode):
    def __init__(self, snapshot: Snapshot, is_stored: bool) -> None:
        self.name, self.class_name = snapshot.name, snapshot.name.rpartition(":")[2]
        self.snapshot, self.is_stored = snapshot, is_stored

    @classmethod
    def read(cls, name: str, folder: Path, texts: Iterable[str] = ()) -> Self:
        """`texts` are the class's parameters, of which some may name files that it reads."""
        folder = folder.resolve()
        main, modules = local_modules(_file_of(name, folder), folder)
        moved = {key: Module(way_to(Path(x.path), folder), x.text) for key, x in modules.items()}
        snapshot = Snapshot(name=name, folder=str(folder), main=main, modules=moved)
        code = cls(snapshot, is_stored=False)
        code.load()  # first, since the file may add to `sys.path`
        spelled = [*texts, *(text for module in modules.values() for text in texts_of(module))]
        folders = [folder, Path.cwd(), *(Path(module.path).parent for module in modules.values())]
        inputs = spelled_out(spelled, folders, folder)
        inputs |= {placed(path, folder) for path in loose_libraries(modules)}
        own = code.files()
        snapshot.data_files = sorted(file.name for file in inputs if file.path not in own)
        return code

    @classmethod
    def stored(cls, written: Mapping[str, Any]) -> Self:
        return cls(Snapshot.model_validate(written), is_stored=True)

    @staticmethod
    def exists(name: str, folder: Path) -> bool:
        return os.path.isfile(_path_in(name, folder))  # noqa: PTH113

    @property
    def digest(self) -> str:
        texts = sorted((name, module.text) for name, module in self.snapshot.modules.items())
        whole = self.snapshot.main, self.class_name, texts
        return hashlib.sha256(ascii(whole).encode()).hexdigest()[:24]

    def files(self) -> list[Path]:
        return [path for module in self._modules().values() if (path := Path(module.path)).exists()]

    def data_files(self) -> list[DataFile]:
        folder = Path(self.snapshot.folder)
        return [DataFile(name, folder / name) for name in self.snapshot.data_files]

    def load(self) -> Any:
        return _class_of(self.snapshot.model_dump_json(exclude={"data_files"}))

    def load_for_a_run(self) -> Any:
        with users_code(), watched():
            members = vars(import_afresh(self.snapshot.main, self._modules()))
        if self.class_name not in members:
            file = self.name.rpartition(":")[0]
            layers = [
                name
                for name, member in members.items()
                if isinstance(member, type)
                and issubclass(member, Controller | Shaper)
                and member not in (Controller, Shaper)
            ]
            hint = suggestion(self.class_name, layers) if layers else "It has no controller."
            raise InputError(f"{file} has no class {self.class_name!r}. {hint}")
        return members[self.class_name]

    def written_out(self) -> Any:
        return self.snapshot.model_dump(mode="json")

    def _modules(self) -> dict[str, Module]:
        folder = Path(self.snapshot.folder)
        return {
            name: Module(os.path.normpath(folder / path), text)
            for name, (path, text) in self.snapshot.modules.items()
        }


@functools.lru_cache(maxsize=64)
def _class_of(snapshot: str) -> Any:
    """So that the points of a sweep, say, do not each execute the file."""
    return FileCode(Snapshot.model_validate_json(snapshot), is_stored=True).load_for_a_run()


def _path_in(name: str, folder: Path) -> Path:
    return folder / os.path.expanduser(name.rpartition(":")[0])  # noqa: PTH111


def _file_of(name: str, folder: Path) -> Path:
    written, _, class_name = name.rpartition(":")
    if not (written.endswith(".py") and class_name.isidentifier()):
        raise InputError(f'{name!r} must name a file and its class, as "my_file.py:MyController".')
    path = _path_in(name, folder)
    if not os.path.isfile(path):  # noqa: PTH113
        is_folder = os.path.isdir(path.parent)  # noqa: PTH112
        nearby = sorted(each.name for each in path.parent.glob("*.py")) if is_folder else []
        hint = suggestion(path.name, nearby) if nearby else "Mend its name."
        raise InputError(f"there is no file {path}. {hint}")
    return path.resolve()

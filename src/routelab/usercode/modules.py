"""Finding the local modules that a file imports, by reading them. Nothing is executed."""

import ast
import contextlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

from routelab.compiled.places import is_installed
from routelab.errors import InputError

LARGEST_MODULE = 10_000_000
MOST_MODULES = 2_000
PACKAGE_FILE = "__init__.py"


class Module(NamedTuple):
    path: str
    text: str

    @property
    def is_package(self) -> bool:
        return Path(self.path).name == PACKAGE_FILE


def local_modules(file: Path, project: Path) -> tuple[str, dict[str, Module]]:
    """The name of `file` as a module, and each module that it needs, by dotted name.

    A module is local if it lies beside the file, beside the file's package, or in `project`.
    """
    packages = [file.parent]
    while (packages[-1] / PACKAGE_FILE).is_file() and packages[-1].name.isidentifier():
        packages.append(packages[-1].parent)
    own_name = [] if file.name == PACKAGE_FILE and packages[1:] else [file.stem.replace(".", "_")]
    parts = [*(package.name for package in reversed(packages[:-1])), *own_name]
    if parts[0] == "routelab":  # its own imports of that name mean us
        parts[0] += "_"
    found = {".".join(parts): file}
    for depth, package in enumerate(reversed(packages[:-1]), 1):
        found[".".join(parts[:depth])] = package / PACKAGE_FILE

    modules: dict[str, Module] = {}
    while unread := sorted(found.keys() - modules.keys()):
        if len(found) > MOST_MODULES:
            raise InputError(f"{file} imports over {MOST_MODULES:,} local modules. Install them.")
        for name in unread:
            modules[name] = Module(str(found[name]), _text_of(found[name]))
            for wanted in imports_of(name, modules[name]):
                _look_up(wanted, [file.parent, packages[-1], project], found)
    return ".".join(parts), modules


def imports_of(name: str, module: Module) -> Iterator[str]:
    """Every dotted name that may be a module, from imports anywhere in the text."""
    package = name.split(".") if module.is_package else name.split(".")[:-1]
    for node in _nodes(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: max(0, len(package) - node.level + 1)] if node.level else []
            base = [*start, *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)


def texts_of(module: Module) -> Iterator[str]:
    """Every text that it spells out."""
    for node in _nodes(module):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def loose_libraries(modules: Mapping[str, Module]) -> Iterator[Path]:
    """The files of imported libraries that are not installed, and so change with no new version."""
    imported = (wanted for name, module in modules.items() for wanted in imports_of(name, module))
    for library in {wanted.partition(".")[0] for wanted in imported} - {*modules, "routelab"}:
        spec = _spec_of(library)
        if spec and spec.has_location and not is_installed(origin := str(spec.origin)):
            is_package = spec.submodule_search_locations is not None
            yield from Path(origin).parent.rglob("*.py") if is_package else [Path(origin)]


def is_taken(name: str) -> bool:
    if name == "routelab" or name in sys.stdlib_module_names:
        return True
    spec = _spec_of(name)
    return spec is not None and is_installed(str(spec.origin))


def _spec_of(name: str) -> ModuleSpec | None:
    with contextlib.suppress(ImportError, ValueError):
        return importlib.util.find_spec(name)
    return None


def _look_up(wanted: str, folders: list[Path], found: dict[str, Path]) -> None:
    """Add to `found` the file of each part of a dotted name, as far as there is one."""
    parts = wanted.split(".")
    for depth, part in enumerate(parts, 1):
        name = ".".join(parts[:depth])
        if name == "routelab":
            return
        if part == "*":  # `__all__` may name any module of the package
            paths = (path for folder in folders for path in folder.glob("*.py"))
            for path in paths if depth > 1 else ():
                _look_up(".".join([*parts[:-1], path.stem]), folders, found)
            return
        if name not in found:
            files = (f / each for f in folders for each in (f"{part}/{PACKAGE_FILE}", f"{part}.py"))
            bare = (f / part / PACKAGE_FILE for f in folders if (f / part).is_dir())
            path = next(filter(Path.is_file, files), None)  # type: ignore[assignment]
            if path is None and (depth > 1 or not is_taken(name)):
                path = next(bare, None)  # a folder with no __init__.py is a package too
            if path is None:
                return
            found[name] = path
        if found[name].name != PACKAGE_FILE:
            return
        folders = [found[name].parent]


def _nodes(module: Module) -> Iterator[ast.AST]:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # said when it is imported
        yield from ast.walk(ast.parse(module.text))


def _text_of(path: Path) -> str:
    if path.name == PACKAGE_FILE and not path.exists():
        return ""
    try:
        if path.stat().st_size > LARGEST_MODULE:
            raise InputError(f"{path} is over {LARGEST_MODULE:,} bytes. Keep data in a data file.")
        return importlib.util.decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (SyntaxError, UnicodeError):
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

"""Digests of what could change a run. `docs/results.md` lists what goes into its key."""

import hashlib
import importlib.metadata
import importlib.util
import json
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path

from routelab import errors
from routelab.errors import InputError

LIBRARIES = ("numba", "llvmlite", "numpy", "scipy", "networkx")
SHAPING_VERSIONS = ("code", *LIBRARIES, "python", "machine")

_SHAPE_NO_RUN = ("analysis", "cli", "envs", "papers", "testbed", "__pycache__")
"""Every other part of routelab counts, so that a new one is no hole."""
_MAY_LIE_ELSEWHERE = ("controllers", "scenarios", "topologies")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def own_code() -> Iterator[tuple[str, Path]]:
    """The files of routelab that a run may depend on, each with a name that is the same in
    a checkout and in an installed package."""
    parts = {path.name: path for path in Path(errors.__file__).parent.iterdir()}
    for name in _MAY_LIE_ELSEWHERE:
        spec = importlib.util.find_spec(f"routelab.{name}")
        assert spec is not None
        parts[name] = Path(str(spec.origin)).parent
    for name, part in sorted(parts.items()):
        if name not in _SHAPE_NO_RUN:
            for path in [part] if part.is_file() else part.rglob("*"):
                way = path.relative_to(part.parent)
                is_code = path.suffix in (".py", ".cc") and not path.name.startswith(".")
                if is_code and {"scripts", "data"}.isdisjoint(way.parts):
                    yield way.as_posix(), path


def code_digest() -> str:
    """Git on Windows may change the ends of lines, which changes no run."""
    code = hashlib.sha256()
    for name, path in sorted(own_code()):
        code.update(b"\0".join([name.encode(), path.read_bytes().replace(b"\r\n", b"\n"), b""]))
    return code.hexdigest()[:24]


CODE_AT_IMPORT = code_digest()


def versions_here(backends: Mapping[str, str]) -> dict[str, str]:
    """Of the software on this machine. `backends` gives each one's own."""
    if code_digest() != CODE_AT_IMPORT:  # workers would run the new code, and this process the old
        raise InputError("routelab's own code has changed since it was imported. Restart Python.")
    return {
        **{name: importlib.metadata.version(name) for name in ("routelab", *LIBRARIES)},
        "python": ".".join(platform.python_version_tuple()[:2]),
        "machine": f"{platform.system()} {platform.machine()}",
        "code": CODE_AT_IMPORT,
        **{name: version for name, version in backends.items() if version},
    }

"""Reading a scenario: a bundled one, a TOML file, or the manifest of earlier results."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from routelab.errors import InputError, suggestion
from routelab.scenarios.drafts import Draft
from routelab.scenarios.layers import Names
from routelab.scenarios.options import Options
from routelab.scenarios.scenario import Scenario

BUNDLED_FOLDER = Path(__file__).parent / "bundled"
LARGEST_FILE = 50_000_000
LARGEST_MANIFEST = 1_000_000_000
"""It holds the content of every trace, series and matrix."""


def bundled_scenarios() -> dict[str, str]:
    """Each bundled scenario's description, by name."""
    paths = sorted(BUNDLED_FOLDER.glob("*.toml"))
    return {path.stem: _read(path)["description"] for path in paths}


def load_scenario(
    source: str | Path | Scenario,
    *,
    routing: Names | None = None,
    shaping: Names | None = None,
    settings: Mapping[str, Any] | None = None,
    state: str | Path | None = None,
    frozen: bool = False,
) -> Scenario:
    """The scenario of a bundled name or a file, or a changed copy of a scenario.

    The options do what `--routing`, `--shaping`, `--set`, `--load-state` and `--frozen` do.
    Raises `InputError`.
    """
    options = Options(routing, shaping, dict(settings or {}), state, frozen)
    if not isinstance(source, Scenario):
        path = _find(source)
        return Draft({"name": path.stem} | _read(path), path.parent, str(source)).scenario(options)
    if source.sweep and options == Options() and not source.has_own_code():
        source.points()  # which checks them
        return source
    return Draft.of(source, options).scenario(options)


def _find(source: str | Path) -> Path:
    path = Path(source)
    if any(len(part.encode(errors="replace")) > 255 for part in path.parts):
        raise InputError(f"{source!s:.60}...: no file can have so long a name.")
    names = [bundled.stem for bundled in BUNDLED_FOLDER.glob("*.toml")]
    if source in names and not path.is_file():
        return BUNDLED_FOLDER / f"{source}.toml"
    if path.is_dir() and (path / "manifest.json").is_file():
        return path / "manifest.json"
    if not path.is_file():
        nearby = [str(file) for file in path.parent.glob("*.toml")]
        hint = suggestion(str(source), sorted([*nearby, *names]))
        raise InputError(f"{source}: there is no such file, and no such bundled scenario. {hint}")
    return path


def _read(path: Path) -> dict[str, Any]:
    try:
        largest = LARGEST_MANIFEST if path.suffix == ".json" else LARGEST_FILE
        if path.stat().st_size > largest:
            raise InputError(f"{path}: it is over {largest:,} bytes. Build it in Python.")
        if path.suffix == ".py":
            raise InputError(f"{path}: a script runs itself. Start it with: python {path}")
        text = path.read_text("utf-8-sig")
        return dict(json.loads(text)["scenario"]) if path.suffix == ".json" else tomllib.loads(text)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: it cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path}: its brackets are nested too deeply to be a scenario.") from None
    except tomllib.TOMLDecodeError as error:
        mend = 'Text and quantities go in straight quotes, as in duration = "60s".'
        raise InputError(f"{path}: this is not TOML: {error}. {mend}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: this is not a manifest. Write a scenario in TOML.") from None

"""The text of `--set` and `--sweep`."""

import tomllib
from typing import Any

from routelab.errors import InputError


def read_settings(settings: list[str] | None, sweeps: list[str] | None = None) -> dict[str, Any]:
    return dict([*map(_setting, settings or []), *map(_sweep, sweeps or [])])


def _setting(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is TOML, or else plain text such as 40ms."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {text}: write KEY=VALUE, as in --set duration=60s.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key.strip(), value.strip()


def _sweep(text: str) -> tuple[str, Any]:
    """`KEY=VALUE,VALUE`, as the setting that sweeps that key. A TOML list may hold the values."""
    key, equals, listed = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--sweep {text}: write KEY=VALUE,VALUE, as in --sweep duration=1s,2s.")
    _, values = _setting(text)
    if not isinstance(values, list):
        values = [_setting(f"{key}={value}")[1] for value in listed.split(",")]
    return f"sweep.{key.strip()}", values

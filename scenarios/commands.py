"""The checks on a `command` flow's command lines and metrics."""

import difflib
import re
from collections.abc import Mapping

from routelab.scenarios.checks import PlacedError

PLACEHOLDERS = ("server", "client", "port")


def check_line(key: str, line: str) -> None:
    """Other braces are the shell's or the program's, so only a near miss is refused."""
    if not line.strip() or "\0" in line:
        raise PlacedError([key], 'this is no command. Write one such as "ping -c 5 {server}".')
    for word in re.findall(r"(?<![$%]){(\w+)}", line):
        near = difflib.get_close_matches(word.lower(), PLACEHOLDERS, n=1, cutoff=0.7)
        if near and word not in PLACEHOLDERS:
            raise PlacedError([key], f"{{{word}}} is no placeholder. Did you mean {{{near[0]}}}?")


def check_metrics(metrics: Mapping[str, str]) -> None:
    for name, path in metrics.items():
        if not re.fullmatch(r"\w{1,60}", name):
            raise PlacedError(["metrics", name], "name it with letters, digits and _ only.")
        if "" in path.split("."):
            raise PlacedError(["metrics", name], 'give a JSON field, as in "end.sum.bytes".')

"""Changes to a scenario's plain data before it is checked: `--routing`, `--shaping`, `--set`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from routelab.errors import InputError, suggestion
from routelab.scenarios.entries import STRONG_OSPF
from routelab.scenarios.layers import (
    BASELINE,
    UNSHAPED,
    Choice,
    Routing,
    Shaping,
    may_be_baseline,
    short_name,
)
from routelab.scenarios.scenario import Scenario, is_written_out
from routelab.scenarios.state_files import learner_of, states_in
from routelab.usercode import names_a_class

Data = dict[str, Any]
Place = tuple[str | int, ...]
"""The way to a value in the data, such as ("flows", 0, "rate")."""
ROLES = ("routing", "shaping")


def choose_routing(data: Data, wanted: Sequence[str | type]) -> None:
    """Keep the entries with these labels or names. A controller with none gets its defaults."""
    entries = entries_of(data, "routing")
    chosen = _chosen(wanted, entries, Routing, "--routing", [dict(STRONG_OSPF)])
    is_shaped = any(entry.get("name") != UNSHAPED for entry in entries_of(data, "shaping"))
    if any(entry.get("name") == BASELINE for entry in chosen) and not is_shaped:
        data["baseline"] = True
    baseline = [entry for entry in _baselines(entries)[:1] if entry not in chosen]
    if not any(entry.get("shaped", True) for entry in chosen):  # or no shaper would run
        chosen = [entry | {"shaped": True} for entry in chosen]
    data["routing"] = [entry | {"shaped": False} for entry in baseline] + chosen


def choose_shaping(data: Data, wanted: Sequence[str | type]) -> None:
    data["shaping"] = _chosen(wanted, entries_of(data, "shaping"), Shaping, "--shaping", [])


def _chosen(
    wanted: Sequence[str | type],
    entries: list[Data],
    kind: type[Choice],
    flag: str,
    spare: list[Data],
) -> list[Data]:
    chosen: list[Data] = []
    for word in dict.fromkeys(wanted):
        found = _called(word, entries) or [each for each in spare if label_of(each) == word]
        if isinstance(word, str) and not (found or word in kind.bundled or names_a_class(word)):
            hint = suggestion(word, [*kind.bundled, *map(label_of, [*entries, *spare])])
            raise InputError(f"{flag}: there is no entry or {kind.kind} {word!r}. {hint}")
        chosen += [entry for entry in found or [{"name": word}] if entry not in chosen]
    return chosen


def load_state(data: Data, file: str | Path, frozen: bool) -> list[Place]:
    """Start every controller and shaper whose state is in `file` from it."""
    learners = {learner_of(state.name): state for state in states_in(file)}
    entries = [entry for role in ROLES for entry in entries_of(data, role)]
    found = [entry for entry in entries if short_name(entry.get("name")) in learners]
    if not found:
        held = " and ".join(learners)
        raise InputError(f"--load-state {file}: it holds what {held} learned, which is not run.")
    for entry in found:
        entry["load_state"] = learners[short_name(entry["name"])]
        if frozen:
            entry["frozen"] = True
    return _places_in(data, found, "load_state")


def apply_setting(data: Data, key: str, value: Any) -> list[Place]:
    """Returns the places that it wrote to. Two keys may name the same one."""
    first, _, rest = key.partition(".")
    if first == "topology" and rest:
        topology = data.get("topology")
        if is_written_out(topology):
            raise InputError(
                f"--set {key}: a manifest's topology is fixed. Run the scenario's file."
            )
        table = topology if isinstance(topology, dict) else {"name": topology}
        data["topology"] = {**table, rest: value}
        return [("topology", rest)]
    if key == "topology" and not isinstance(value, Mapping):
        data["topology"] = value
        return [("topology", "name")]
    if rest and (first in ROLES or first not in Scenario.model_fields):
        label, _, parameter = key.rpartition(".")  # a label may have dots, as in "0.5%"
        entries = _entries_to_set(data, label, key)
        for entry in entries:
            entry[parameter] = value
        return _places_in(data, entries, parameter)
    return list(_set(data, key.split("."), value, key))


def _places_in(data: Data, entries: list[Data], parameter: str) -> list[Place]:
    return [
        (role, index, parameter)
        for role in ROLES
        for index, entry in enumerate(data[role])
        if any(entry is each for each in entries)
    ]


def _entries_to_set(data: Data, label: str, key: str) -> list[Data]:
    routings, shapings = (entries_of(data, role) for role in ROLES)
    entries = routings + shapings
    if label == "routing":
        found = [entry for entry in routings if entry.get("name") != BASELINE] or routings
    elif label == "shaping":
        shapings += [{}] if not shapings and key == "shaping.name" else []
        found = [entry for entry in shapings if entry.get("name") != UNSHAPED]
        if not found:
            raise InputError(f"--set {key}: no shaper is run. Name one with --shaping.")
    elif label == BASELINE:
        found = _baselines(routings)
    else:
        found = _called(label, entries)
    if not found and label in (BASELINE, "routing"):
        found = [{"name": BASELINE, "shaped": not routings}]
        routings += found
    if not found:
        hint = suggestion(label, [*map(label_of, entries), BASELINE, *Scenario.model_fields])
        raise InputError(f"--set {key}: {label!r} is no key, and no entry that is run. {hint}")
    return found


def _set(table: Any, path: list[str], value: Any, key: str) -> Iterator[Place]:
    """In a list, a number picks one item, and any other key is set on every item."""
    step, *rest = path
    place: str | int = step
    if isinstance(table, list):
        if not step.isdecimal():
            if not table:
                raise InputError(f"--set {key}: that list is empty, so this would change nothing.")
            for index, item in enumerate(table):
                yield from ((index, *inner) for inner in _set(item, path, value, key))
            return
        place = int(step)
        if place >= len(table):
            raise InputError(f"--set {key}: that list has {len(table)} items, numbered from 0.")
    elif not isinstance(table, dict):
        raise InputError(f"--set {key}: what comes before {step!r} has no keys. Set it whole.")
    if not rest:
        table[place] = value
        yield (place,)
    elif isinstance(table, dict) and step not in table:
        raise InputError(f"--set {key}: the scenario has no {step!r} there. Set it whole.")
    else:
        yield from ((place, *inner) for inner in _set(table[place], rest, value, key))


def entries_of(data: Data, role: str) -> list[Data]:
    """The routing or shaping entries as a list of tables, which `data` then holds."""
    given = data.get(role, [])
    listed = given if isinstance(given, list) else [given]
    entries = [each if isinstance(each, dict) else {"name": each} for each in listed]
    data[role] = entries
    return entries


def label_of(entry: Data) -> str:
    return str(entry.get("label", short_name(entry.get("name"))))


def _baselines(entries: list[Data]) -> list[Data]:
    """The entry labelled "ospf", or else those of OSPF that could stand for it."""
    return _called(BASELINE, [entry for entry in entries if may_be_baseline(entry)])


def _called(word: str | type, entries: list[Data]) -> list[Data]:
    labelled = [entry for entry in entries if label_of(entry) == word]
    return labelled or [entry for entry in entries if entry.get("name") == word]

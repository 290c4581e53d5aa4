"""Roads in the TNTP format as a flow model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from routelab.theory.delays import Delays
from routelab.theory.model import Demands, FlowModel
from routelab.topologies.formats.tntp import File, read_links, read_trips, trips_beside


def read_tntp(network: str | Path, trips: str | Path | None = None) -> FlowModel:
    """Without `trips`, those of `X_net.tntp` are in `X_trips.tntp`. Raises `InputError`."""
    file = File(Path(network))
    ends, columns = read_links(file)
    numbers, numbered = np.unique(ends, return_inverse=True)
    source, target = numbered.reshape(-1, 2).T.copy()
    delays, notes = _delays(file, columns)
    first_thru = file.tag("FIRST THRU NODE")
    if first_thru is None:
        notes.append("There is no <FIRST THRU NODE>, so every node carries transit.")
    places = {number: place for place, number in enumerate(numbers.tolist())}
    moving, more_notes = read_trips(File(Path(trips or trips_beside(file.path))), places)
    start, end = np.array([(places[start], places[end]) for start, end in moving], np.int64).T
    demands = Demands.of(start, end, np.array([*moving.values()]))
    names, carries_transit = tuple(map(str, places)), numbers >= (first_thru or 0)
    notes += more_notes
    return FlowModel(names, source, target, delays, demands, carries_transit, notes=tuple(notes))


def _delays(file: File, columns: list[list[float]]) -> tuple[Delays, list[str]]:
    capacity, length, time, b, power, toll = np.array(columns).T
    is_undefined = (capacity == 0) & (time * b * power > 0)
    if is_undefined.any():
        reason = "its capacity is 0, so its delay is undefined. Raise it, or set b to 0."
        raise file.fault(file.rows[is_undefined.argmax()][0], reason)
    delays = Delays.bpr(time, np.where(capacity > 0, capacity, 1.0), b, power)
    notes = []
    if count := np.count_nonzero((capacity == 0) & (b * power > 0)):
        notes.append(
            f"Links with no capacity and no time ({count:,}) are free. Remove closed ones."
        )
    for name, what, values in (("TOLL", "toll", toll), ("DISTANCE", "length", length)):
        if factor := file.tag(f"{name} FACTOR"):
            delays = replace(delays, base=delays.base + factor * values)
            notes.append(f"Each link's delay includes {factor:g} times its {what}.")
        elif name == "TOLL" and values.any():
            notes.append("Tolls are left out, since the file has no <TOLL FACTOR>.")
    return delays, notes

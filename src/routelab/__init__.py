"""routelab: run routing controllers on a fast packet simulator, and compare them with OSPF.

Each name here is imported when it is first used, so that the command starts quickly.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

OLDEST_PYTHON = (3, 11)

if sys.version_info < OLDEST_PYTHON:  # or the user would meet a syntax error in some module
    sys.exit(
        f"routelab needs Python {OLDEST_PYTHON[0]}.{OLDEST_PYTHON[1]} or later, and "
        f"{sys.executable} is Python {sys.version.split()[0]}. Install it under a newer one."
    )

if TYPE_CHECKING:
    from routelab.analysis import write_report
    from routelab.api import RemoteStudy, run
    from routelab.errors import ControllerError, InputError, RunError
    from routelab.papers import reproduce
    from routelab.scenarios import (
        Event,
        Failures,
        Flow,
        LoadChange,
        Pick,
        RateChange,
        Routing,
        Scenario,
        Series,
        Shaping,
        Sizes,
        Traffic,
        load_scenario,
    )
    from routelab.store import Results
    from routelab.study import (
        FailedRunsError,
        Study,
        flow_model,
        price_of_anarchy,
        solve,
        start,
    )
    from routelab.topologies import random_backbone, switch46

__all__ = [
    "ControllerError",
    "Event",
    "FailedRunsError",
    "Failures",
    "Flow",
    "InputError",
    "LoadChange",
    "Pick",
    "RateChange",
    "RemoteStudy",
    "Results",
    "Routing",
    "RunError",
    "Scenario",
    "Series",
    "Shaping",
    "Sizes",
    "Study",
    "Traffic",
    "flow_model",
    "load_scenario",
    "price_of_anarchy",
    "random_backbone",
    "reproduce",
    "run",
    "solve",
    "start",
    "switch46",
    "write_report",
]

_HOMES = ("errors", "topologies", "scenarios", "store", "study", "api", "analysis", "papers")
_MODULES = (*_HOMES, "backends", "control", "controllers", "envs", "policies", "testing", "theory")

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"routelab.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'routelab' has no attribute {name!r}")
        modules = (importlib.import_module(f"routelab.{home}") for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__

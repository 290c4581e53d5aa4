"""Studies: every entry of a scenario under every seed, run on all cores and stored."""

from routelab.study.failures import FailedRunsError
from routelab.study.forecast import Forecast
from routelab.study.solving import flow_model, price_of_anarchy, solve
from routelab.study.starting import start
from routelab.study.study import Study

__all__ = [
    "FailedRunsError",
    "Forecast",
    "Study",
    "flow_model",
    "price_of_anarchy",
    "solve",
    "start",
]

"""What a study knows about a backend. Loading this starts nothing and imports nothing slow."""

import abc
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from routelab.errors import InputError
from routelab.runtime.plan import Plan, StackPlan
from routelab.runtime.run import Run


class Need(NamedTuple):
    """Something that a backend needs of the machine."""

    what: str
    is_met: bool
    mend: str
    is_optional: bool = False

    @property
    def is_lacking(self) -> bool:
        return not (self.is_met or self.is_optional)


class Backend(abc.ABC):
    name: ClassVar[str]
    description: ClassVar[str]
    models: ClassVar[tuple[str, ...]] = ("cbr", "poisson", "onoff", "game", "trace")
    writes_captures: ClassVar[bool] = False
    is_real_time: ClassVar[bool] = False
    """If so, its runs go one at a time, each in a new process, while no other run does."""
    hops_a_second: ClassVar[float]
    """Under OSPF, roughly, for the estimate of a study. One that keeps real time has none."""

    @abc.abstractmethod
    def run_class(self) -> type[Run]:
        """Called in the process that does the run."""

    def needs(self) -> list[Need]:
        return []

    def worker_prefix(self) -> list[str]:
        """The command that its worker processes run under."""
        return []

    def check_stacks(self, plan: Plan, stacks: Iterable[StackPlan]) -> None:  # noqa: B027
        """Like `check`, for what depends on the routing."""

    def version(self) -> str:
        """Of the software that it rests on. Raises `InputError` if that is missing."""
        return ""

    def check(self, plan: Plan) -> None:
        """Refuse, by name, whatever this backend cannot do as the plan says."""
        for model in {stream.model for stream in plan.streams} - set(self.models):
            raise InputError(f"{self.name} cannot run {model} flows. Choose another --backend.")

"""Mininet: Linux routers on one machine, in real time. See `docs/mininet.md`.

A user's own Mininet script wants `topo.RouterTopo` and `net.EmulatedNet`.
"""

import sys
from collections.abc import Iterable

from routelab.backends.backend import Backend, Need
from routelab.backends.mininet import needs
from routelab.errors import InputError
from routelab.runtime.plan import Plan, StackPlan
from routelab.runtime.run import Run


class Mininet(Backend):
    name = "mininet"
    description = "Linux routers on this machine, in real time, with FRR as OSPF."
    models = (*Backend.models, "tcp", "command")
    writes_captures = True
    is_real_time = True

    def run_class(self) -> type[Run]:
        from routelab.backends.mininet.run import MininetRun  # Linux only

        return MininetRun

    def needs(self) -> list[Need]:
        return needs.needs()

    def version(self) -> str:
        for need in self.needs():
            if need.is_lacking:
                raise InputError(f"mininet needs {need.what}. To mend that: {need.mend}")
        return needs.versions()

    def worker_prefix(self) -> list[str]:
        return needs.isolation()

    def check(self, plan: Plan) -> None:
        from routelab.backends.mininet import limits  # slow to import

        super().check(plan)
        if sys.platform == "linux":  # elsewhere `version` has more to say
            limits.check_plan(plan)

    def check_stacks(self, plan: Plan, stacks: Iterable[StackPlan]) -> None:
        from routelab.backends.mininet import limits

        for stack in stacks:
            limits.check_stack(plan, stack)

"""How a scenario names a controller or a shaper: the tables `[routing]` and `[shaping]`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from routelab.controllers import CONTROLLERS, SHAPERS
from routelab.errors import InputError, suggestion
from routelab.policies.pilot import Pilot
from routelab.policies.policy import Policy, check_policy, is_policy
from routelab.runtime import Controller, Layer, Parameters, Shaper
from routelab.runtime.faults import users_code
from routelab.runtime.learned import LayerState, Learning
from routelab.runtime.plan import LayerPlan
from routelab.scenarios.checks import Model, PlacedError, check_keys, within
from routelab.scenarios.own_code import code_of, stand_in
from routelab.scenarios.state_files import check_learner, read_state
from routelab.usercode import ABSENT, OwnCode, names_a_class
from routelab.usercode.data_files import DataFile, spelled_out, texts_in
from routelab.usercode.inspection import check_class

BASELINE = "ospf"
UNSHAPED = "none"

Names = str | type | Sequence[str | type]
"""Of entries or layers, where a class stands for itself."""


@dataclass(frozen=True)
class Part:
    """A controller or a shaper, with nothing left to a default."""

    name: str
    label: str
    cls: type[Layer[Any]] | type[Policy]
    parameters: Parameters
    state: LayerState | None
    is_frozen: bool
    is_plain: bool
    """Whether its hooks run as plain Python."""
    code: OwnCode | None
    """Set for a user's own class."""
    given: Mapping[str, Any] = field(compare=False)
    """Its parameters as they were written."""

    def plan(self, saves_state: bool) -> LayerPlan:
        if self.cls is stand_in():
            raise InputError(
                f"the code of {self.name} is not here. Run the scenario's own file or script, or "
                "for a class that was named by its file, the manifest.json of its results."
            )
        is_saved = saves_state and bool(self.cls.learned_fields)
        learning = Learning(self.name, self.state, self.is_frozen, is_saved)
        if self.code is None:
            assert issubclass(self.cls, Layer)
            return LayerPlan(self.cls, (self.parameters,), learning, self.is_plain)
        load = partial(_load, self.code, self.given)
        if is_policy(self.cls):
            return LayerPlan(Layer, (), pilot=partial(Pilot, load))
        return LayerPlan(Layer, (), learning, self.is_plain, load)

    def data_files(self) -> list[DataFile]:
        """Those that a user's code or its parameters spell out."""
        if self.code is None:
            return []
        named = spelled_out(texts_in(self.given), [Path.cwd()], Path.cwd())
        return [*self.code.data_files(), *sorted(named)]

    @property
    def not_paid_for(self) -> str:
        """Empty unless it is a central policy."""
        return self.cls.not_paid_for() if is_policy(self.cls) else ""

    def written_out(self) -> dict[str, Any]:
        keys = {"name": self.name, "label": self.label, **self.parameters.model_dump(mode="json")}
        if self.state is not None:
            keys |= {"load_state": self.state.model_dump(), "frozen": self.is_frozen}
        if self.code is not None or self.cls is stand_in():
            keys["own_code"] = self.code.written_out() if self.code else ABSENT
        return keys


def _load(code: OwnCode, given: Mapping[str, Any]) -> tuple[Any, Parameters]:
    cls = code.load_for_a_run()
    return cls, cls.parameter_class().model_validate(given)


def _state_in(given: Any, info: ValidationInfo) -> Any:
    """A manifest holds the state itself, and a scenario names its file."""
    if given is None or isinstance(given, Mapping | LayerState):
        return given
    return read_state(given, info.data.get("name"))


class Choice(Model):
    """A layer by name. Every key that is not listed here is one of its parameters."""

    model_config = ConfigDict(extra="allow")
    kind: ClassVar[str]
    base: ClassVar[type[Layer[Any]]]
    bundled: ClassVar[Mapping[str, type[Layer[Any]]]]

    name: str
    """A bundled one's, or "my_file.py:MyClass". In Python, a class may be given in its place."""
    label: str | None = Field(default=None, min_length=1, max_length=100)
    """What tables and figures call it. Its name, or its class's, unless it is set."""
    load_state: Annotated[LayerState | None, BeforeValidator(_state_in)] = None
    """A file that `save_state` wrote."""
    frozen: bool = Field(default=False, strict=True)
    own_code: Any = None
    """A user's class, once it has been found. Nobody writes this key."""

    @model_validator(mode="before")
    @classmethod
    def _find_own_code(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        with within("name"):
            code = None if given.get("name") in tuple(cls.bundled) else code_of(given)
            if isinstance(code, OwnCode):
                check = check_policy if is_policy(code.load()) else check_class
                check(code.load(), cls.base, cls.model_fields)
                return {**given, "name": code.name, "own_code": code}
        return {**given, "own_code": code} if "own_code" in given else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.own_code == ABSENT:
            return self
        part = self.part()
        with users_code(passing=InputError):
            part.cls.check_parameters(part.parameters)
        if self.load_state is not None:
            with within("load_state"):
                if not issubclass(part.cls, Layer):
                    raise InputError("a policy loads its own weights. Drop this key.")
                check_learner(self.load_state, self.name, part.cls, part.parameters)
        elif self.frozen:
            raise PlacedError(["frozen"], "it has learned nothing yet. Add load_state.")
        return self

    def layer_class(self) -> type[Layer[Any]]:
        if self.own_code is not None:
            return stand_in() if self.own_code == ABSENT else self.own_code.load()
        if self.name not in self.bundled:
            hint = f'{suggestion(self.name, self.bundled)} Name your own as "my_file.py:MyClass".'
            raise PlacedError(["name"], f"there is no {self.kind} {self.name!r}. {hint}")
        return self.bundled[self.name]

    def parameters(self) -> Parameters:
        parameter_class, given = self.layer_class().parameter_class(), self.model_extra or {}
        if "plain_python" in given.keys() - parameter_class.model_fields.keys():
            raise PlacedError(["plain_python"], "it goes at the top of the scenario.")
        if self.own_code != ABSENT:
            keys = [key for key in type(self).model_fields if key != "own_code"]
            check_keys(given, [*parameter_class.model_fields, *keys])
        with users_code(passing=ValueError):
            return parameter_class.model_validate(given)

    def part(self, plain_python: bool = False) -> Part:
        cls = self.layer_class()
        return Part(
            name=self.name,
            label=self.label or short_name(self.name),
            cls=cls,
            parameters=self.parameters(),
            state=self.load_state,
            is_frozen=self.frozen,
            is_plain=cls.plain_python or (plain_python and self.name != BASELINE),
            code=self.own_code if isinstance(self.own_code, OwnCode) else None,
            given=self.model_extra or {},
        )


C = TypeVar("C", bound=Choice)


def told_apart(choices: list[C]) -> list[C]:
    """Classes of one name from different files are labelled with their files too."""
    counts = Counter(map(short_name, {each.name for each in choices if each.label is None}))
    return [
        each.model_copy(update={"label": each.name[-100:]})
        if each.label is None and counts[short_name(each.name)] > 1
        else each
        for each in choices
    ]


def short_name(name: Any) -> str:
    """What an entry is labelled by default."""
    if isinstance(name, type):
        return name.__name__
    return name.rpartition(":")[2] if names_a_class(name) else str(name)


class Routing(Choice):
    """A controller by name. Every other key is one of its parameters."""

    kind = "controller"
    base = Controller
    bundled = CONTROLLERS

    shaped: bool = Field(default=True, strict=True)
    """Whether it also runs with each of the scenario's shapers."""

    if TYPE_CHECKING:

        def __init__(
            self, *, name: str | type, label: str | None = None, **parameters: Any
        ) -> None: ...


def may_be_baseline(routing: Mapping[str, Any]) -> bool:
    """OSPF with optimised costs and a label of its own may not: it runs beside plain OSPF."""
    is_rival = routing.get("cost") == "optimised" and routing.get("label") not in (None, BASELINE)
    return routing.get("name") == BASELINE and not is_rival


class Shaping(Choice):
    """A shaper by name. Every other key is one of its parameters."""

    kind = "shaper"
    base = Shaper
    bundled = {**SHAPERS, UNSHAPED: Shaper}  # noqa: RUF012

    if TYPE_CHECKING:

        def __init__(
            self, *, name: str | type, label: str | None = None, **parameters: Any
        ) -> None: ...

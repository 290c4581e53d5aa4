"""The Q-learning shaper. Each port has an agent, whose action is the token rate of a cycle."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

from routelab.control import (
    SECOND,
    Duration,
    Field,
    Floats,
    Fraction,
    InputError,
    Ints,
    Router,
    Struct,
    Table,
    suggestion,
)
from routelab.controllers.shaping.feedback import FeedbackShaper
from routelab.controllers.shaping.outlets import BucketParameters, Signals
from routelab.controllers.shaping.plane import SECTORS, STATES, Plane
from routelab.controllers.shaping.q_table import NO_ACTION, QTable


class Input(IntEnum):
    """The fields of `Signals` that an agent can watch. A subclass's own inputs come after."""

    NR_DROP = 0
    BUFFER = 1
    SR_DROP = 2
    DELAY = 3
    ARRIVAL_RATE = 4


BUILT_IN = len(Input)
REWARD = len(FeedbackShaper.series_names)
EXPLORATION = REWARD + 1
ROUND_TRIP_MEMORY = 0.9999
"""For each cycle, so that one spell of long delays does not slow the agent for ever."""


class RlParameters(BucketParameters):
    inputs: list[str] = Field(["nr_drop", "buffer"], min_length=2, max_length=64)
    """The first is the plane's x, and the others add up to its y."""
    nr_weight: float = Field(3.0, gt=0, le=1000)
    """How much more `nr_drop` counts than any other input. At 1, flooding the network pays."""
    rates: int = Field(32, ge=2, le=1000)
    """The actions: from `least_share` of the port's bandwidth to all of it, in equal ratios."""
    least_share: Fraction = Field(0.05, gt=0, lt=1)
    """Over 0, since a port that sends nothing hears nothing."""
    round_trips: float = Field(1.5, ge=0, le=1000)
    """An action stands for at least this many of the longest that the port has seen. Marks come
    back late from a full queue, and would otherwise be blamed on the next action."""
    discount: Fraction = Field(0.2, lt=1)
    learning_rate: Fraction = Field(0.05, gt=0)
    exploring_time: Duration = Field(1200 * SECOND, gt=0)
    """Of traffic, over which the chance of a random action falls from 1 to `exploration`."""
    exploration: Fraction = Field(0.01, gt=0)
    nudging: Fraction = 0.2
    """The chance of trying the rate just above or below the best, which costs little."""


class Agent(Struct):
    cycles: int
    """That it has learned from."""
    longest_round_trip: float
    plane: Plane
    table: QTable
    inputs: Floats
    visits: Ints
    """To each state, in this run."""
    state: int
    action: int
    acts_until: int


class Rl(FeedbackShaper):
    """Q-learning on a plane of 20 states, made of the marks and the used buffer."""

    series_names = (*FeedbackShaper.series_names, "reward", "exploration")
    learned_fields = tuple(
        f"agents.*.{name}" for name in ("cycles", "longest_round_trip", "plane", "table")
    )
    learned_under = ("inputs", "nr_weight", "rates", "least_share", "cycle")
    own_inputs: ClassVar[tuple[str, ...]] = ()
    """Names that `inputs` may also have. `own_input` measures them."""

    parameters: RlParameters
    agents: Table[Agent]
    """By port."""
    watched: Ints
    """The number of each input."""
    weights: Floats

    def __init__(self, parameters: RlParameters, router: Router) -> None:
        super().__init__(parameters, router)
        self.agents = Table[Agent]()
        self.watched = np.array([self.input_names().index(name) for name in parameters.inputs])
        self.weights = np.where(self.watched == Input.NR_DROP, parameters.nr_weight, 1.0)

    @classmethod
    def input_names(cls) -> list[str]:
        return [*(each.name.lower() for each in Input), *cls.own_inputs]

    @classmethod
    def check_parameters(cls, parameters: RlParameters) -> None:
        for name in parameters.inputs:
            if name not in cls.input_names():
                hint = suggestion(name, cls.input_names())
                raise InputError(f"inputs: there is no input {name!r}. {hint}")
            if parameters.inputs.count(name) > 1:
                raise InputError(f"inputs: {name!r} is there twice. Remove one.")

    def own_input(self, router: Router, port: int, number: int) -> float:
        """The value of `own_inputs[number]` in the last cycle: from 0, if all is well, to 1."""
        return math.nan

    def choose_share(self, router: Router, port: int, signals: Signals) -> float:
        agent = self.agents[port]
        if len(agent.inputs) == 0:
            self.start_agent(agent)
            self.act(router, port, agent)
        elif not signals.is_idle:
            self.read_inputs(router, port, signals, agent.inputs)
            state, reward = agent.plane.locate(agent.inputs)
            router.record(REWARD, reward, port)
            is_action_over = router.now >= agent.acts_until
            if not self.is_frozen:
                agent.cycles += 1
                remembered = agent.longest_round_trip * ROUND_TRIP_MEMORY
                agent.longest_round_trip = max(remembered, signals.round_trip)
                if is_action_over:
                    discount, rate = self.parameters.discount, self.parameters.learning_rate
                    agent.table.learn(agent.state, agent.action, reward, state, discount, rate)
                is_action_over |= self.review_plane(router, port, agent)
            if is_action_over:
                self.act(router, port, agent)
        return self.share_of(agent.action)

    def act(self, router: Router, port: int, agent: Agent) -> None:
        """The best action, or now and then another. In a state never seen, the rate stays."""
        parameters, random = self.parameters, router.random
        agent.state, _ = agent.plane.locate(agent.inputs)
        agent.visits[agent.state] += 1
        agent.acts_until = router.now + int(parameters.round_trips * agent.longest_round_trip)
        if agent.table.best_action(agent.state) != NO_ACTION:
            agent.action = agent.table.best_action(agent.state)
        if self.is_frozen:
            return
        progress = min(1.0, agent.cycles * parameters.cycle / parameters.exploring_time)
        exploration = parameters.exploration**progress
        router.record(EXPLORATION, exploration, port)
        if random.uniform() < exploration:
            agent.action = random.below(parameters.rates)
        elif random.uniform() < parameters.nudging:
            agent.action = min(max(agent.action + 2 * random.below(2) - 1, 0), parameters.rates - 1)

    def share_of(self, action: int) -> float:
        return float(self.parameters.least_share ** (1 - action / (self.parameters.rates - 1)))

    def review_plane(self, router: Router, port: int, agent: Agent) -> bool:
        """A subclass may move the plane after each cycle. True if the states are new ones."""
        return False

    def raw_inputs(self) -> int:
        """How many of the inputs the plane starts with."""
        return len(self.watched)

    def start_agent(self, agent: Agent) -> None:
        memory = self.agents.memory
        agent.inputs = memory.zeros((len(self.watched),), np.float64)
        agent.visits = memory.zeros((STATES,), np.int64)
        agent.action = self.parameters.rates - 1
        if len(agent.table.q) == 0:  # unless it was loaded
            agent.table.start(STATES, self.parameters.rates, memory)
            agent.plane.start(len(self.watched), memory)
            for each in range(self.raw_inputs()):
                agent.plane.axes[each, min(each, 1)] = self.weights[each]
            agent.plane.lay_out()

    def read_inputs(self, router: Router, port: int, signals: Signals, inputs: Floats) -> None:
        known = (
            signals.nr_drop,
            signals.buffer,
            signals.sr_drop,
            signals.delay,
            signals.arrival_rate,
        )
        for each, number in enumerate(self.watched):
            is_own = number >= BUILT_IN
            inputs[each] = (
                self.own_input(router, port, int(number) - BUILT_IN) if is_own else known[number]
            )
            if not 0 <= inputs[each] <= 1 + 1e-9:
                raise ValueError("own_input must return a number from 0 to 1")

    def result_tables(self, router: Router) -> Iterator[tuple[str, dict[str, Any]]]:
        for port, agent in self.agents.items():
            if len(agent.visits) == 0:  # it was loaded, and no data came
                continue
            states = np.arange(STATES)
            best = np.array([agent.table.best_action(state) for state in range(STATES)])
            rings, sectors = np.divmod(states, SECTORS)
            yield (
                "policy",
                {
                    "port": port,
                    "ring": rings,
                    "sector": sectors,
                    "visits": agent.visits.copy(),
                    "share": np.where(best == NO_ACTION, np.nan, [*map(self.share_of, best)]),
                    "q": np.where(best == NO_ACTION, np.nan, agent.table.q[states, best]),
                    "first_angle": agent.plane.first_angle,
                    "width": agent.plane.width,
                },
            )
            x, y = agent.plane.axes.T / agent.plane.reach
            yield "axes", {"port": port, "input": self.parameters.inputs, "x": x, "y": y}

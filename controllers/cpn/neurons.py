"""The random neural network that picks a smart packet's port, and its learning rule.

The equations are those of Wang and Gelenbe, "Adaptive Dispatching of Tasks in the Cloud",
section 5. There is a neuron for each port, and neuron i is excited with probability

    q_i = (L + sum_m q_m w+_mi) / (r_i + sum_m q_m w-_mi),    r_i = sum_k (w+_ik + w-_ik).

The weights start so that every r_i is 1, and learning keeps it there.
"""

import math

import numpy as np

from routelab.control import NO_PORT, FloatGrid, Floats, Memory, Struct, Value, rare

OUTSIDE_EXCITATION = 0.25
UNTRAINED_Q = (math.sqrt(3) - 1) / 2
TOLERANCE = 1e-6
"""How closely q is solved. Neurons that differ by less are tied."""
MOST_ITERATIONS = 200
TINY = 1e-100
"""Keeps a number that only ever decays from becoming denormal, which processors are slow at."""


class RowChange(Value):
    """What a run of lessons about one port does to a row of weights. The rule is linear, so
    lessons add up in these three numbers, and the weights need changing only once."""

    kept: float
    rewards: float
    punishments: float

    def add(self, reward: float, punishment: float, row_gain: float) -> None:
        scale = 1 / (1 + row_gain)  # back to a sum of 1
        self.kept = self.kept * scale + TINY
        self.rewards = (self.rewards + reward) * scale + TINY
        self.punishments = (self.punishments + punishment) * scale + TINY

    def clear(self) -> None:
        self.kept, self.rewards, self.punishments = 1.0, 0.0, 0.0


class NeuralNetwork(Struct):
    excitation: FloatGrid
    """w+, from the row's neuron to the column's."""
    inhibition: FloatGrid
    q: Floats
    ports: int
    """0 until `start`."""
    threshold: float
    taught_port: int
    """The port that the lessons not yet in the weights are about, or `NO_PORT`."""
    own_row: RowChange
    other_rows: RowChange

    @rare
    def start(self, ports: int, memory: Memory) -> None:
        """Set up an untrained network, of two neurons or more."""
        self.ports, self.taught_port = ports, NO_PORT
        self.excitation = memory.zeros((ports, ports), np.float64)
        self.inhibition = memory.zeros((ports, ports), np.float64)
        self.q = memory.zeros((ports,), np.float64)
        for i in range(ports):
            self.q[i] = UNTRAINED_Q
            for k in range(ports):
                if k != i:
                    self.excitation[i, k] = self.inhibition[i, k] = 1 / (2 * (ports - 1))

    def learn(self, port: int, reward: float, threshold_memory: float) -> None:
        """Favour `port` if its reward reaches the threshold, and otherwise all the others."""
        if port != self.taught_port:
            self.update_weights()
            self.own_row.clear()
            self.other_rows.clear()
            self.taught_port = port
        for_port = reward * (reward >= self.threshold)
        share = reward / max(1, self.ports - 2)
        self.own_row.add(for_port, reward - for_port, (self.ports - 1) * share)
        self.other_rows.add(for_port, reward - for_port, reward + (self.ports - 2) * share)
        # Written so that rounding cannot lift the threshold above a steady reward.
        self.threshold += (1 - threshold_memory) * (reward - self.threshold)

    def update_weights(self) -> None:
        """A reward excites the port's neuron, and its equal, shared out, inhibits the others.
        A punishment does the opposite."""
        if self.taught_port == NO_PORT:
            return
        share = 1 / max(1, self.ports - 2)
        for i in range(self.ports):
            change = self.own_row if i == self.taught_port else self.other_rows
            for k in range(self.ports):
                if k == self.taught_port:
                    excite, inhibit = change.rewards, change.punishments
                else:
                    excite, inhibit = change.punishments * share, change.rewards * share
                if k != i:
                    self.excitation[i, k] = self.excitation[i, k] * change.kept + excite
                    self.inhibition[i, k] = self.inhibition[i, k] * change.kept + inhibit
        self.taught_port = NO_PORT

    def solve(self) -> None:
        """Bring q up to date. Only a smart packet needs it, so learning does not."""
        if self.taught_port == NO_PORT:
            return
        self.update_weights()
        q, excitation, inhibition = self.q, self.excitation, self.inhibition
        for _ in range(MOST_ITERATIONS):
            change = 0.0
            for i in range(len(q)):
                excited, inhibited = OUTSIDE_EXCITATION, 1.0
                for m in range(len(q)):
                    excited += q[m] * excitation[m, i]
                    inhibited += q[m] * inhibition[m, i]
                better = min(1.0, excited / inhibited)
                change = max(change, abs(better - q[i]))
                q[i] = better
            if change < TOLERANCE:
                break

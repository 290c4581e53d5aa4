"""The neural network against a plain transcription of its equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from routelab.compiled import Memory, native
from routelab.controllers.cpn.neurons import TOLERANCE, NeuralNetwork


class Reference:
    def __init__(self, n):
        self.n, self.threshold = n, 0.0
        self.plus = (1 - np.eye(n)) / (2 * (n - 1))
        self.minus = self.plus.copy()

    def rates(self):
        return (self.plus + self.minus).sum(axis=1)

    def learn(self, j, reward):
        before = self.rates()
        to_j, to_rest = (self.plus, self.minus)[:: 1 if reward >= self.threshold else -1]
        for i in range(self.n):
            for k in range(self.n):
                if k == j != i:
                    to_j[i, k] += reward
                elif k != i:
                    to_rest[i, k] += reward / max(1, self.n - 2)
        scale = (before / self.rates())[:, None]
        self.plus, self.minus = self.plus * scale, self.minus * scale
        self.threshold = 0.8 * self.threshold + 0.2 * reward

    def q(self):
        def step(q):
            return np.minimum(1, (0.25 + q @ self.plus) / (self.rates() + q @ self.minus))

        return optimize.fixed_point(step, np.full(self.n, 0.5), method="iteration", maxiter=10**4)


class Trained:
    def __init__(self, ports):
        self.memory, self.network = Memory(), NeuralNetwork()
        native(self.network.start)(ports, self.memory)

    def learn(self, port, reward):
        native(self.network.learn)(port, reward, 0.8)

    def q(self):
        native(self.network.solve)()
        return self.network.q


@pytest.mark.parametrize("ports", [2, 3, 12])
def test_untrained_neurons_all_solve_the_equation_alike(ports):
    assert Trained(ports).q() == pytest.approx(Reference(ports).q())


@given(st.integers(2, 12), st.integers(0, 2**32), st.sampled_from([0.01, 1, 100]))
def test_it_learns_as_the_equations_say(ports, seed, scale):
    random = np.random.default_rng(seed)
    trained, reference = Trained(ports), Reference(ports)
    for _ in range(12):
        port = int(random.integers(ports))
        for reward in scale * random.lognormal(size=random.integers(1, 6)):
            trained.learn(port, reward)
            reference.learn(port, reward)
        if random.random() < 0.5:
            assert trained.q() == pytest.approx(reference.q(), abs=1e-4)
            assert trained.network.excitation == pytest.approx(reference.plus)
            assert trained.network.inhibition == pytest.approx(reference.minus)


@pytest.mark.parametrize("ports", [2, 3, 9, 30])
def test_a_steady_reward_makes_a_lasting_winner_whose_q_is_bounded(ports):
    trained = Trained(ports)
    for _ in range(5000):
        trained.learn(1, 17.3)
    q = trained.q()
    assert q.argmax() == 1
    assert 0 < q.min() < q.max() <= 1


@given(st.integers(3, 12), st.data(), st.floats(0.01, 100))
def test_ports_that_were_taught_alike_tie_whatever_their_order(ports, data, reward):
    trained, taught = Trained(ports), data.draw(st.integers(0, ports - 1))
    for _ in range(5):
        trained.learn(taught, reward := reward / 2)
        assert np.ptp(np.delete(trained.q(), taught)) < TOLERANCE

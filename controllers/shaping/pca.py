"""Principal components of a stream of samples, from running sums, so no sample is kept.

Each input is standardised and then weighted: z = weight * (x - mean) / deviation. The components
are the eigenvectors of z's covariance, and their eigenvalues are the latent values.
"""

import math

import numpy as np

from routelab.control import FloatGrid, Floats, Memory, Value

CONSTANT = 1e-12
"""A deviation or a latent value under this is rounding."""


class Pca(Value):
    samples: int
    mean: Floats
    scatter: FloatGrid
    """The sums of products of the samples' distances from their mean."""

    # Of the last fit
    centre: Floats
    scale: Floats
    """weight / deviation, and 0 for an input that has no deviation."""
    coefficients: FloatGrid
    """A row for each input, and a column for each component, the most important first."""
    latent: Floats

    def start(self, inputs: int, memory: Memory) -> None:
        self.mean = memory.zeros((inputs,), np.float64)
        self.scatter = memory.zeros((inputs, inputs), np.float64)
        self.centre = memory.zeros((inputs,), np.float64)
        self.scale = memory.zeros((inputs,), np.float64)
        self.coefficients = memory.zeros((inputs, inputs), np.float64)
        self.latent = memory.zeros((inputs,), np.float64)

    def add(self, sample: Floats) -> None:
        """Welford's method."""
        self.samples += 1
        kept = 1 - 1 / self.samples
        for i in range(len(sample)):
            for k in range(len(sample)):
                self.scatter[i, k] += kept * (sample[i] - self.mean[i]) * (sample[k] - self.mean[k])
        for i in range(len(sample)):
            self.mean[i] += (sample[i] - self.mean[i]) / self.samples

    def fit(self, weights: Floats, least_deviation: float) -> bool:
        """False, with the last fit left as it is, if every input has been constant."""
        inputs = len(self.mean)
        if max([self.deviation(i) for i in range(inputs)]) < CONSTANT:
            return False
        for i in range(inputs):
            deviation = max(self.deviation(i), least_deviation)
            self.scale[i] = weights[i] / deviation if deviation > CONSTANT else 0.0
            self.centre[i] = self.mean[i]
        covariance = np.empty((inputs, inputs))
        for i in range(inputs):
            for k in range(inputs):
                covariance[i, k] = self.scale[i] * self.scatter[i, k] * self.scale[k]
        values, vectors = np.linalg.eigh(covariance)
        for component in range(inputs):
            rank = inputs - 1 - component  # `eigh` gives the least first
            self.latent[component] = max(0.0, values[rank]) / (self.samples - 1)
            self.adopt(component, vectors[:, rank])
        return True

    def adopt(self, component: int, vector: Floats) -> None:
        """An eigenvector has no sign of its own. It keeps that of the last fit, or else has its
        largest coefficient positive."""
        agreement = largest = 0.0
        for i in range(len(vector)):
            agreement += vector[i] * self.coefficients[i, component]
            largest = vector[i] if abs(vector[i]) > abs(largest) else largest
        sign = math.copysign(1.0, agreement if abs(agreement) > CONSTANT else largest)
        for i in range(len(vector)):
            self.coefficients[i, component] = sign * vector[i]

    def deviation(self, input: int) -> float:
        return math.sqrt(self.scatter[input, input] / max(1, self.samples - 1))

    def share(self, component: int) -> float:
        """Of the variance."""
        return float(self.latent[component] / self.latent.sum())

    def scores(self, samples: FloatGrid) -> FloatGrid:
        """A column for each component. For Python only."""
        scores: FloatGrid = ((samples - self.centre) * self.scale) @ self.coefficients
        return scores

"""A small neural network in NumPy, trained by Adam (Kingma and Ba 2015)."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import Integers, Singles

Gradient = Callable[[Integers, Singles], NDArray[Any]]  # of the loss of some rows, by output


class Network:
    """Rectified hidden layers, then a linear one. Its inputs may be sparse."""

    def __init__(self, sizes: list[int], random: np.random.Generator) -> None:
        shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(sizes)]
        cuts = np.cumsum([rows * columns for rows, columns in shapes])
        self._all, self._slopes = np.zeros((2, cuts[-1]), np.float32)
        self.layers, self._layer_slopes = (
            [
                part.reshape(shape)
                for part, shape in zip(np.split(one, cuts[:-1]), shapes, strict=True)
            ]
            for one in (self._all, self._slopes)
        )  # the last row of each holds its biases
        for layer in self.layers[:-1]:
            layer[:-1] = random.normal(0, np.sqrt(1 / min(len(layer), 256)), layer[:-1].shape)

    def _forward(self, inputs: Any) -> list[Any]:
        found = [inputs]
        for layer in self.layers:
            sums = found[-1] @ layer[:-1] + layer[-1]
            found.append(sums if layer is self.layers[-1] else np.maximum(sums, 0, out=sums))
        return found

    def __call__(self, inputs: Any) -> Singles:
        return self._forward(inputs)[-1]  # type: ignore[no-any-return]

    def fit(
        self,
        inputs: Any,
        gradient: Gradient,
        random: np.random.Generator,
        *,
        steps: int,
        rate: float,
        decay: float = 0.0,
        noise: float = 0.0,
        batch: int = 128,
    ) -> None:
        """The rate falls to zero. `noise` is added to dense inputs, and `decay` shrinks weights."""
        means, squares = np.zeros((2, len(self._all)), np.float32)
        shaken = (
            random.normal(0, noise, (16 * batch, inputs.shape[1])).astype("f") if noise else None
        )
        for step in range(steps):
            rows = random.integers(inputs.shape[0], size=batch)
            given = inputs[rows]
            if shaken is not None:
                given += shaken[random.integers(len(shaken), size=batch)]
            found = self._forward(given)
            errors = gradient(rows, found.pop()).astype(np.float32) / batch
            for at in reversed(range(len(self.layers))):
                self._layer_slopes[at][:-1] = found[at].T @ errors
                self._layer_slopes[at][-1] = errors.sum(axis=0)
                if at:
                    errors = errors @ self.layers[at][:-1].T * (found[at] > 0)
            self._slopes += 1e-12  # keeps idle sums from becoming denormal numbers, which are slow
            means += 0.1 * (self._slopes - means)
            squares += 0.01 * (self._slopes**2 - squares)
            now = rate * min((step + 1) / 30, 1 - step / steps)
            self._all -= now * (means / (np.sqrt(squares) + 1e-7) + decay * self._all)

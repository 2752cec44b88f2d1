"""Solve afresh for one head's belief, and for the weights that all heads share.

Each head's fit adds its Schur complement to the shared weights' equations, so a sweep over the
heads ends with an exact joint step.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Singles, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.learners.gaussians import Gaussians, invert_root
from bandwright.learners.ridge.basis import MEAN, SIZE, USED, Basis
from bandwright.learners.ridge.examples import COUNT, MOMENTS, SQUARES
from bandwright.learners.ridge.prior import MEASURED, SQUARE, Prior, weight_variance

NOISE, SCALE, RESIDUAL, FREEDOM = range(4)  # SCALE is the scores' whole variance
PENALTY, PULL, STEP, WORK, SHARE = range(5)


class Fit(NamedTuple):
    levels: Floats
    noises: Floats  # by head: its own noise, as a multiple of the common level
    curvature: Floats  # of the shared weights, summed over this sweep
    pull: Floats
    scratch_products: Floats
    scratch_totals: Floats
    scratch_matrix: Floats
    scratch_vectors: Floats


def new_fit(heads: int, size: int) -> Fit:
    """Before any sweep."""
    sums = np.zeros(size * (size + 1) // 2), np.zeros(MOMENTS + size)
    scratch = np.zeros((size, size)), np.zeros((5, size))
    shared = np.zeros((size, size)), np.zeros(size)
    return Fit(np.zeros(4), np.zeros(heads), *shared, *sums, *scratch)


@kernel
def penalty(fit: Fit, prior: Prior, basis: Basis, head: int, place: int) -> float:
    """A standardised weight's prior precision, in units of the noise."""
    variance = fit.levels[SCALE] * weight_variance(prior, head, place, signed(basis.kinds[place]))
    return max(0.02, min(1e9, fit.levels[NOISE] / variance)) if variance > 0.0 else 1.0


@kernel
def _solve(fit: Fit, used: int) -> None:
    """Make the matrix its inverse root R, STEP into R'R PULL, and SHARE the data's say."""
    matrix, work = fit.scratch_matrix, fit.scratch_vectors
    for i in range(used):
        matrix[i, i] += work[PENALTY, i] + 1e-6 * matrix[i, i]
        work[STEP, i], work[SHARE, i] = 0.0, 1.0
    invert_root(matrix, used)
    for i in range(used):
        along = 0.0
        for j in range(i + 1):
            along += matrix[i, j] * work[PULL, j]
        for j in range(i + 1):
            work[STEP, j] += matrix[i, j] * along
            work[SHARE, j] -= work[PENALTY, j] * matrix[i, j] ** 2


@inline
def _note(fit: Fit, prior: Prior, head: int, place: int, weight: float) -> None:
    prior.findings[head, SQUARE, place] = min(1e4, weight * weight / fit.levels[SCALE])
    prior.findings[head, MEASURED, place] = max(0.0, fit.scratch_vectors[SHARE, place])


@kernel
def _move(basis: Basis, start: Singles, step: Floats, out: Singles) -> None:
    """Add a standardised step to some weights."""
    constant = start[0] + step[0]
    for place in range(1, basis.counts[USED]):
        change = step[place] / basis.profile[SIZE, place]
        out[place], constant = start[place] + change, constant - change * basis.profile[MEAN, place]
    out[0] = constant


@kernel
def fit_head(fit: Fit, prior: Prior, basis: Basis, belief: Gaussians, head: int) -> None:
    """Fit a head to the sums in the scratch."""
    used, matrix, work = basis.counts[USED], fit.scratch_matrix, fit.scratch_vectors
    totals, shared, profile = fit.scratch_totals, belief.means[0], basis.profile
    for i in range(used):
        line = fit.scratch_products[i * (i + 1) // 2 :]
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = line[j]
    residual = totals[SQUARES]
    for i in range(used):
        work[PULL, i], work[WORK, i] = totals[MOMENTS + i], matrix[0, i]
        for j in range(used):
            work[PULL, i] -= matrix[i, j] * shared[j]
        residual -= shared[i] * (totals[MOMENTS + i] + work[PULL, i])
        work[PENALTY, i] = penalty(fit, prior, basis, head, i)
    for i in range(used):
        work[PULL, i] = (work[PULL, i] - profile[MEAN, i] * work[PULL, 0]) / profile[SIZE, i]
        own = work[WORK, i] - profile[MEAN, i] * work[WORK, 0]
        for j in range(used):
            centred = matrix[i, j] - profile[MEAN, i] * work[WORK, j] - profile[MEAN, j] * own
            matrix[i, j] = centred / (profile[SIZE, i] * profile[SIZE, j])
    _solve(fit, used)
    _move(basis, shared, work[STEP], belief.means[head])
    freedom = totals[COUNT]
    for i in range(used):
        residual -= work[STEP, i] * (work[PULL, i] + work[PENALTY, i] * work[STEP, i])
        freedom -= work[SHARE, i]
        _note(fit, prior, head, i, work[STEP, i])
        fit.pull[i] += work[PENALTY, i] * work[STEP, i]
        fit.curvature[i, i] += work[PENALTY, i]
    fit.levels[RESIDUAL] += max(0.0, residual)
    fit.levels[FREEDOM] += max(0.0, freedom)
    fit.noises[head] = (max(0.0, residual) / fit.levels[NOISE] + 2.0) / (max(0.0, freedom) + 2.0)
    _write_root(fit, basis, belief.roots[head])
    for k in range(used):
        line = work[WORK]
        for i in range(k + 1):
            line[i] = matrix[k, i] * work[PENALTY, i]
        for i in range(k + 1):
            own, curvature = line[i], fit.curvature[i]
            for j in range(np.uint64(i + 1)):
                curvature[j] -= own * line[j]


@kernel
def _write_root(fit: Fit, basis: Basis, root: Singles) -> None:
    matrix, used, constant = fit.scratch_matrix, basis.counts[USED], fit.scratch_vectors[WORK]
    for j in range(used):
        constant[j] = 0.0
    for i in range(used):
        factor = 1.0 / basis.profile[SIZE, i]
        for j in range(used):
            value = matrix[j, i] * factor if j >= i else 0.0
            root[i, j] = value
            constant[j] += value * (1.0 if i == 0 else -basis.profile[MEAN, i])
    for j in range(used):
        root[0, j] = constant[j]


@kernel
def fit_shared(fit: Fit, prior: Prior, basis: Basis, shared: Singles) -> None:
    """Step the shared weights, and clear their equations for the next sweep."""
    used, matrix, work = basis.counts[USED], fit.scratch_matrix, fit.scratch_vectors
    for i in range(used):
        work[PENALTY, i] = penalty(fit, prior, basis, 0, i)
        work[WORK, i] = shared[i] * basis.profile[SIZE, i] * (i > 0)
        work[PULL, i], fit.pull[i] = fit.pull[i] - work[PENALTY, i] * work[WORK, i], 0.0
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = fit.curvature[i, j]
            fit.curvature[i, j] = 0.0
    _solve(fit, used)
    _move(basis, shared, work[STEP], shared)
    for i in range(1, used):
        _note(fit, prior, 0, i, work[WORK, i] + work[STEP, i])


@kernel
def start_untried(fit: Fit, prior: Prior, basis: Basis, root: Singles) -> None:
    """Write the root that a head has before any example."""
    for i in range(basis.counts[USED]):
        for j in range(i):
            fit.scratch_matrix[i, j] = 0.0
        fit.scratch_matrix[i, i] = 1.0 / math.sqrt(penalty(fit, prior, basis, -1, i))
    _write_root(fit, basis, root)

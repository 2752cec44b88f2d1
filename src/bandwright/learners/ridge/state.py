"""Each example updates a belief at once. Sweeps, at growing intervals, refit all from scratch."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.rounds import Outlook, Round, Row, Shape, features_of, scatter
from bandwright.learners.base import SHARED, fade
from bandwright.learners.gaussians import (
    Gaussians,
    condition,
    dot,
    new_gaussians,
    project,
    whole_lanes,
)
from bandwright.learners.moments import add_target, fade_moments, variance
from bandwright.learners.ridge import basis, examples, fit, interactions, link, prior, search, tail
from bandwright.learners.ridge.basis import COLUMN, FIRST_ROWS, TERMS, USED
from bandwright.learners.ridge.fit import FREEDOM, NOISE, RESIDUAL, SCALE
from bandwright.learners.weights import fade_head

GROWTH = 0.3  # a sweep is due whenever the examples have grown by this share
PACE = 512  # nor does it come sooner than heads x places² / PACE examples
ODDS = 1.2  # the variance that log-odds are first thought to have
EFFORT = 2**20  # multiplications after which a call stops sweeping

DUE, TURN, HEADS, TRIED, SEARCH_DUE, SEARCHING = range(6)


class RidgeState(NamedTuple):
    basis: basis.Basis
    examples: examples.Examples
    belief: Gaussians  # in units of the noise
    prior: prior.Prior
    fit: fit.Fit
    search: search.Search
    tail: tail.Tail
    pairs: interactions.Interactions
    link: Floats
    targets: Floats
    tried: Slots  # by head
    schedule: Integers
    scratch_dense: Singles

    def estimate(self, round: Round, outlook: Outlook) -> None:
        own, offer, belief = self.basis, round.offer, self.belief
        scatter(round.raw, own.scratch_raw)
        basis.express(own, own.scratch_raw, self.scratch_dense)
        length, width = basis.compress(own, self.scratch_dense), whole_lanes(own.counts[USED])
        row = Row(own.scratch_row.slots[:length], own.scratch_row.values[:length])
        if len(offer.slots):
            interactions.meet(self.pairs, round.row)
        for position in range(len(offer.actions)):
            head = signed(offer.actions[position])
            mean, doubt = tail.predict_tail(self.tail, round.row, head)
            head = (head + 1) * self.tried[head + 1]
            mean += dot(belief.means, head * belief.means.shape[1], self.scratch_dense, width)
            doubt += project(belief, head, row, width)
            if len(offer.slots):
                common, full, rest = interactions.predict(self.pairs, features_of(offer, position))
                mean, doubt = mean + common, doubt + full + rest
            if not self.link[link.LOGISTIC]:  # or a rare large reward would seem well measured
                doubt *= max(1.0, self.fit.noises[head])
            found = link.reward(self.link, mean, self.fit.levels[NOISE] * doubt)
            outlook.scores[position], outlook.spreads[position] = found

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        if weight == 0.0:
            return
        if link.note_value(self.link, target):
            restart(self)
        add_target(self.targets, target, weight)
        _learn(self, round, position, target, weight)
        if self.examples.stored[0] >= self.schedule[DUE] and variance(self.targets) > 0.0:
            sweep_on(self)

    def fade(self, head: int, keep: float) -> None:
        if head == SHARED:
            fade_moments(self.targets, keep)
            interactions.fade_interactions(self.pairs, keep)
            self.schedule[DUE] = 0
        elif self.tried[head + 1]:
            examples.fade_examples(self.examples, head + 1, self.basis.counts[USED], keep)
            wide = self.tail
            fade_head(wide.weights, wide.precisions, head, keep, wide.levels[tail.PENALTY])
            if keep == 0.0:
                self.tried[head + 1] = 0
                self.schedule[TRIED] -= 1
                for place in range(self.basis.counts[USED]):
                    self.prior.findings[head + 1, 0, place] = 0.0
                    self.prior.findings[head + 1, 1, place] = 0.0

    def forget(self, head: int) -> None:
        fade(self, head, 0.0)


def new_ridge(shape: Shape, columns: int, terms: int, may_bend: bool) -> RidgeState:
    """A state whose first `columns` slots have a full covariance."""
    columns, heads = min(shape.features, columns), shape.actions + 1
    size = columns + terms
    belief = new_gaussians(heads, size, 0.0)
    belief.roots[0, 0, 0] = 1.0
    return RidgeState(
        basis.new_basis(columns, terms),
        examples.new_examples(heads, columns, size),
        belief,
        prior.new_prior(heads, size),
        fit.new_fit(heads, size),
        search.new_search(columns, terms),
        tail.new_tail(shape, columns),
        interactions.new_interactions(shape),
        np.array([may_bend, 0.0, 0.0, 0.0, 0.0]),
        np.zeros(3),
        np.zeros(heads, np.uint32),
        np.zeros(6, np.int64),
        np.zeros(size, np.float32),
    )


@inline
def _learn(ridge: RidgeState, round: Round, position: int, target: float, weight: float) -> None:
    own, ring, belief, dense = ridge.basis, ridge.examples, ridge.belief, ridge.scratch_dense
    head, used = signed(round.offer.actions[position]) + 1, own.counts[USED]
    if not ridge.tried[head]:
        ridge.tried[head] = 1
        ridge.schedule[HEADS] = max(ridge.schedule[HEADS], head)
        ridge.schedule[TRIED] += 1
        for i in range(used):
            belief.means[head, i] = belief.means[0, i]
            for j in range(used):
                belief.roots[head, i, j] = belief.roots[0, i, j]
    at = examples.make_room(ring, own, belief.means, ridge.link)
    scatter(round.raw, ring.rows[at])
    basis.admit(own, ring.rows, at, ring.stored[0])
    if own.counts[USED] > used:
        open_places(ridge.fit, ridge.prior, own, belief, ridge.tried, used)
    tail.meet_tail(ridge.tail, round.row, ring.rows.shape[1])
    offset, unsure = tail.predict_tail(ridge.tail, round.row, head - 1)
    basis.express(own, ring.rows[at], dense)
    length, width = basis.compress(own, dense), whole_lanes(own.counts[USED])
    score = dot(belief.means, head * belief.means.shape[1], dense, width)
    features = features_of(round.offer, position)
    if len(features.slots):
        common = dot(belief.means, 0, dense, width)
        more = interactions.learn(
            ridge.pairs, round.row, features, ridge.link, target, common, weight
        )
        offset, unsure = offset + more[0], unsure + more[1]
    ring.heads[at], outcome = head, ring.outcomes[at]
    outcome[0], outcome[1], outcome[2], outcome[3] = target, weight, offset, unsure
    error, firmness = link.linearise(ridge.link, target, score + offset)
    row = Row(own.scratch_row.slots[:length], own.scratch_row.values[:length])
    doubt = project(belief, head, row, width)
    whole = 1.0 / (weight * firmness) + unsure + doubt
    condition(belief, head, width, doubt, error / whole, 1.0 / whole)
    tail.learn_tail(ridge.tail, round.row, head - 1, error, whole)


@kernel
def open_places(
    solver: fit.Fit,
    own: prior.Prior,
    places: basis.Basis,
    belief: Gaussians,
    tried: Slots,
    first: int,
) -> None:
    """Give the places born from `first` on their prior, in every belief."""
    for place in range(first, places.counts[USED]):
        deviation = 1.0 / math.sqrt(fit.penalty(solver, own, places, -1, place))
        for head in range(len(tried)):
            if head == 0 or tried[head]:
                belief.roots[head, place, place] = deviation


@inline
def restart(ridge: RidgeState) -> None:
    """Drop all that was worked out on the old scale of scores. The ring refills it."""
    used, wide = ridge.basis.counts[USED], ridge.tail
    for head in range(ridge.schedule[HEADS] + 1):
        examples.scale_sums(ridge.examples, head, used, 0.0)
        if head:
            fade_head(wide.weights, wide.precisions, head - 1, 0.0, 1.0)
        for place in range(used):
            ridge.belief.means[head, place] = 0.0
    for i in range(used):
        ridge.fit.pull[i] = 0.0
        for j in range(i + 1):
            ridge.fit.curvature[i, j] = 0.0
    for at in range(min(ridge.examples.stored[0], examples.ROWS)):
        ridge.examples.outcomes[at, examples.OFFSET] = 0.0
    interactions.fade_interactions(ridge.pairs, 0.0)
    ridge.fit.levels[RESIDUAL] = ridge.fit.levels[FREEDOM] = 0.0
    ridge.schedule[DUE] = ridge.schedule[TURN] = 0


@kernel
def sweep_on(ridge: RidgeState) -> None:
    """Refit the heads in turn, a few on each call, so that no call takes long."""
    schedule, ring, own, means = ridge.schedule, ridge.examples, ridge.basis, ridge.belief.means
    used, effort, stored = own.counts[USED], 0, ring.stored[0]
    if schedule[TURN] == 0:
        _begin_sweep(ridge)
        room = own.counts[TERMS] < len(own.term_places)
        schedule[SEARCHING] = room and stored >= schedule[SEARCH_DUE]
    while effort < EFFORT:
        head = schedule[TURN] = (schedule[TURN] + 1) % (schedule[HEADS] + 1)
        if head == 0:
            fit.fit_shared(ridge.fit, ridge.prior, own, means[0])
        elif ridge.tried[head]:
            products, totals = ridge.fit.scratch_products, ridge.fit.scratch_totals
            for i in range(used * (used + 1) // 2):
                products[i] = ring.products[head, i]
            for i in range(examples.MOMENTS + used):
                totals[i] = ring.totals[head, i]
            count = examples.list_rows(ring, head)
            examples.add_listed(ring, own, means, ridge.link, count, products, totals)
            fit.fit_head(ridge.fit, ridge.prior, own, ridge.belief, head)
            effort += (count + used) * max(used, 24) ** 2 + min(stored, examples.ROWS)
        if schedule[SEARCHING] and (head == 0 or ridge.tried[head]):
            search.nominate(ridge.search, ring, own, means, ridge.link, head, schedule[TRIED])
        if head == 0:
            search.adopt(ridge.search, own)
            open_places(ridge.fit, ridge.prior, own, ridge.belief, ridge.tried, used)
            pause = min(GROWTH * stored, examples.ROWS) * (own.counts[USED] == used)
            pause = max(pause, schedule[TRIED] * used * used / PACE)
            schedule[DUE] = stored + 1 + int(pause) if stored >= FIRST_ROWS else FIRST_ROWS
            if schedule[SEARCHING]:
                schedule[SEARCH_DUE] = schedule[DUE]
            return


@inline
def _begin_sweep(ridge: RidgeState) -> None:
    own, levels, stored = ridge.basis, ridge.fit.levels, ridge.examples.stored[0]
    basis.measure(own, ridge.examples.rows, stored, ridge.scratch_dense)
    if ridge.link[link.LOGISTIC]:
        levels[NOISE], levels[SCALE] = 1.0, ODDS
    else:
        levels[SCALE] = variance(ridge.targets)
        levels[NOISE] = (levels[RESIDUAL] + 2.0 * levels[SCALE]) / (levels[FREEDOM] + 4.0)
    levels[RESIDUAL] = levels[FREEDOM] = 0.0
    inputs = ridge.tail.levels[tail.SQUARES] / stored
    for place in range(own.counts[USED]):
        if own.kinds[place] == COLUMN:
            inputs += own.profile[basis.VARIANCE, place] / own.profile[basis.SIZE, place] ** 2
    prior.revise(
        ridge.prior, own.kinds[: own.counts[USED]], ridge.schedule[HEADS], max(inputs, 1.0)
    )
    usual = levels[SCALE] * ridge.prior.by_kind[prior.OWN, COLUMN]
    ridge.tail.levels[tail.PENALTY] = max(0.02, min(1e9, levels[NOISE] / usual))
    fit.start_untried(ridge.fit, ridge.prior, own, ridge.belief.roots[0])

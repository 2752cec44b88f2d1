"""Which members to try on a log, the quickest first."""

from functools import partial
from typing import Any

from bandwright.offline.rewards import contests, regressions
from bandwright.offline.rewards.design import MOST_DENSE, Rows
from bandwright.offline.rewards.graph import propagation
from bandwright.offline.rewards.members import Member, View, ranked, standard, total_reward
from bandwright.offline.rewards.regressions import ramps

FEWEST_ROWS = 30
MEANS, LINEAR, QUICK, FULL = range(4)


def _member(name: str, fit: Any, *, chances: bool = False, **settings: Any) -> Member:
    return Member(name, partial(fit, **settings), chances)


def _winners(name: str, classifier: Any, view: View, most: int, **settings: Any) -> Member:
    classifier = partial(classifier, **settings)
    return _member(
        name, contests.winners, chances=True, classifier=classifier, view=view, most=most
    )


def _logistic(name: str, view: View, penalty: float, kernel: tuple[float, int] | None) -> Member:
    settings = {"view": view, "penalty": penalty, "most": 5000, "kernel": kernel}
    return _member(name, contests.logistic, chances=True, **settings)


def library(rows: Rows, effort: int) -> list[Member]:
    """Members in which actions compete are left out where several actions often pay at once."""
    design, members = rows.design, [Member("means", regressions.means)]
    if effort == MEANS or len(rows) < FEWEST_ROWS or not (rows.x.shape[1] or rows.z.shape[1]):
        return members
    members.append(Member("ridge", regressions.ridge))
    if len(design.columns.keys) > MOST_DENSE:
        members.append(Member("sparse ridge", regressions.sparse_ridge))
    if effort == LINEAR or not rows.x.shape[1]:
        return members
    total = total_reward(rows)
    members.append(
        _member(
            "kernel ridge",
            regressions.kernel_ridge,
            view=standard,
            sharpness=2.5,
            most=128 if effort == FULL else 64,
        )
    )
    if total < 2:
        members += [
            _winners("linear discriminant", contests.discriminant, standard, 20_000, own=0),
            _winners("quadratic discriminant", contests.discriminant, standard, 20_000, own=1),
            _winners("Gaussian process", contests.process, standard, 1000, sharpness=2),
            _winners("Gaussian process on ranks", contests.process, ranked, 1000, sharpness=2),
        ]
    one_pays = design.binary and 0.5 < total < 2
    if effort == QUICK:
        trees = _member("boosted trees", regressions.boosted, most=20_000, rounds=40)
        return members + [trees] * (len(rows) >= 1000 and not one_pays)
    members += [
        _member("additive ridge", regressions.ridge, view=ramps),
        _member("neighbours", regressions.neighbours, view=standard, most=4000, count=8),
        _member("boosted trees", regressions.boosted, most=50_000, rounds=100),
        _winners("bagged trees", contests.forest, standard, 4000, trees=60),
    ]
    if total < 2:
        members += [
            _logistic("logistic", standard, 0.5, None),
            _logistic("additive logistic", ramps, 0.5, None),
            _logistic("kernel logistic", standard, 0.02, (1.5, 300)),
            _logistic("kernel logistic on ranks", ranked, 0.02, (1.5, 300)),
        ]
    members.append(
        _member(
            "network", contests.network, chances=True, view=standard, compete=one_pays, noise=0.25
        )
    )
    if one_pays:
        members += [
            _member(name, propagation, chances=True, view=standard, most=14_000, stretch=stretch)
            for name, stretch in (("stretched neighbour graph", True), ("neighbour graph", False))
        ]
    return members


def outside_library(estimator: Any) -> list[Member]:
    """A scikit-learn estimator, beside the actions' means in case it does worse than those."""
    return [
        Member("means", regressions.means),
        _member(type(estimator).__name__, regressions.outside, estimator=estimator),
    ]

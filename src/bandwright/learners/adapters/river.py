"""Any River regressor or classifier as a learner."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

from bandwright.core.errors import AssemblyError
from bandwright.core.rounds import Round, Shape
from bandwright.learners.adapters.heads import AdapterState, Heads, Manners, StepwiseHead
from bandwright.learners.base import ANY_TARGET, ESTIMATES, MARGINS, Learner

METHODS = "clone", "learn_one", "predict_one"
FILLED = 256  # among this many first features, an absent one is passed as 0, so trees can split


class RiverHead(StepwiseHead):
    """A clone of the model, whose inputs are named by their slots."""

    def __init__(self, model: Any, manners: Manners) -> None:
        super().__init__(manners)
        self.model, self.zeros = model.clone(), dict[int, float]()

    def _inputs(self, round: Round) -> dict[int, float]:
        slots, values = round.row.slots[1:].tolist(), round.row.values[1:].tolist()
        return self.zeros | dict(zip(slots, values, strict=True))

    def predict(self, round: Round) -> float:
        if self.manners.classifies:
            chances = self.model.predict_proba_one(self._inputs(round))
            return float(chances.get(True, 0.0)) if chances else math.nan
        found = self.model.predict_one(self._inputs(round))
        return math.nan if found is None else float(found)

    def step(self, round: Round, target: float, weight: float) -> None:
        inputs, options = self._inputs(round), {"w": weight} if self.manners.weighs else {}
        self.model.learn_one(inputs, bool(target) if self.manners.classifies else target, **options)
        self.zeros |= {slot: 0.0 for slot in inputs if slot <= FILLED}


class Template:
    """An untrained River model, which prints as its name."""

    def __init__(self, model: Any) -> None:
        last = [model, *getattr(model, "steps", {}).values()][-1]
        if isinstance(model, type) or not all(hasattr(last, name) for name in METHODS):
            raise AssemblyError(f"River needs a River regressor or classifier, not {model!s:.80}.")
        weighs = "w" in inspect.signature(model.learn_one).parameters
        self._model, self.manners = (
            model.clone(),
            Manners(hasattr(last, "predict_proba_one"), weighs),
        )

    def new_head(self) -> RiverHead:
        """A head that has learned nothing."""
        return RiverHead(self._model, self.manners)

    def __repr__(self) -> str:
        return str(self._model)


@dataclass(frozen=True)
class River(Learner):
    """A clone of a River model or pipeline for each action or node, which learns from scaled rows.

    A classifier takes targets in [0, 1], and estimates the chance of a 1. If `learn_one` takes no
    weight `w`, examples are kept with a chance in proportion to their weight. River has no format
    that is safe to open, so such a policy can be copied but not saved.

    >>> from river import tree
    >>> Regression(River(tree.HoeffdingTreeClassifier()))
    Regression(River(model=HoeffdingTreeClassifier))

    Montiel et al. (2021).
    """

    model: Any

    def __post_init__(self) -> None:
        if not isinstance(self.model, Template):
            object.__setattr__(self, "model", Template(self.model))

    @property
    def gives(self) -> tuple[str, ...]:
        return ESTIMATES, MARGINS, *[ANY_TARGET] * (not self.model.manners.classifies)

    def start(self, shape: Shape) -> AdapterState:
        return AdapterState(Heads(self.model.new_head), not self.model.manners.classifies)

"""A supervised model's settings: checked, saved, and turned into a stream."""

import math
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, Literal

from regretless import domains, losses, rules
from regretless._engine.supervised.descent import Descent
from regretless._engine.supervised.evidence import Evidence
from regretless._engine.supervised.intervals import Intervals
from regretless._engine.supervised.learner import Learner
from regretless._engine.supervised.ledger import Ledger
from regretless._engine.supervised.linear_loop import NumericStream, Stream
from regretless._engine.supervised.pool import Pool
from regretless._engine.supervised.pool.keyed import Keyed
from regretless._engine.supervised.pool.newton import NARROW
from regretless._engine.supervised.whole import Whole, check_linear, needs_whole_gradients
from regretless._features.recipe import Recipe
from regretless._ground.errors import InputError, quoted
from regretless._jobs.parts import own_part, part_to_facts, with_parts
from regretless._jobs.supervised.delay import parse_delay
from regretless._rows import Shape

type Task = Literal["classification", "regression"]

MOST_WEIGHTS = 1 << 27  # features times outputs; 8 GB for the pool
#: A single rule is chosen for speed, so it pays for exact regret only on very narrow tables.
_NARROW_FOR_RULES = 32


@dataclass(frozen=True)
class Settings:
    task: Task
    loss: losses.Loss
    rule: rules.Rule | None  # None is the pool
    domain: domains.Domain
    l2: float
    fit_intercept: bool
    l1: float
    recipe: Recipe
    delay: float  # in rows, or in the units of the recipe's time column
    hash_bits: int | None

    @classmethod
    def resolve(
        cls,
        task: Task,
        loss: Any = None,
        rule: Any = None,
        domain: Any = None,
        l2: Any = 0.0,
        fit_intercept: bool = True,
        l1: Any = 0.0,
        recipe: Recipe | None = None,
        delay: Any = 0,
        hash_bits: Any = None,
    ) -> Settings:
        """Fill in defaults, and refuse by name what cannot work together."""
        if task not in ("classification", "regression"):
            raise InputError(f"{quoted(task)} is not a task")
        if loss is None:
            loss = losses.Logistic() if task == "classification" else losses.Squared()
        loss = own_part(loss, losses, losses.Loss)
        domain = own_part(domains.Space() if domain is None else domain, domains, domains.Domain)
        if rule is None and (domain.bounded or not fit_intercept):
            # Both are about raw weights, which the pool does not have.
            rule = rules.AdaGrad() if domain.separable else rules.OGD()
        rule = None if rule is None else own_part(rule, rules, rules.Rule)
        if loss.classifies != (task == "classification"):
            raise InputError(f"the {type(loss).__name__} loss is not for {task}")
        if rule is not None:
            check_linear(rule, loss, domain, l2)
            if l1 and needs_whole_gradients(rule, domain):
                raise InputError(f"l1 cannot be combined with {type(rule).__name__}")
        for name, penalty in (("l1", l1), ("l2", l2)):
            if not (isinstance(penalty, Real) and 0 <= float(penalty) < math.inf):
                raise InputError(f"{name} must be a number, 0 or more, not {quoted(penalty)}")
        if l1 and domain.bounded:
            raise InputError(f"l1 cannot be combined with a {type(domain).__name__}")
        recipe = recipe or Recipe()
        if recipe.by is not None and rule is not None:
            raise InputError("by needs the default learner. With a rule, cross the key in interact")
        if hash_bits is not None and hash_bits not in range(8, 27):
            raise InputError(f"hash_bits must be from 8 to 26, not {quoted(hash_bits)}")
        return cls(
            *(task, loss, rule, domain, float(l2), bool(fit_intercept), float(l1), recipe),
            delay=parse_delay(delay or 0, has_time=recipe.time is not None),
            hash_bits=hash_bits and int(hash_bits),
        )

    def loss_for(self, outputs: int) -> losses.Loss:
        return self.loss.for_classes(max(outputs, 2)) if self.loss.classifies else self.loss

    def require_room(self, shape: Shape) -> None:
        if (weights := (shape.dense + shape.sparse) * shape.outputs) > MOST_WEIGHTS:
            raise InputError(f"this needs {weights:,} weights, and the limit is {MOST_WEIGHTS:,}")

    def stream(self, shape: Shape) -> Stream:
        """A model of this shape that has seen nothing."""
        self.require_room(shape)
        loss = self.loss_for(shape.outputs)
        learner: Learner
        if self.rule is None:
            pool, narrow = Pool(shape, loss, self.l2, self.l1), NARROW
            learner = pool if self.recipe.by is None else Keyed(shape, loss, pool)
        else:
            parts = (shape, loss, self.rule, self.domain, self.l2)
            if needs_whole_gradients(self.rule, self.domain):
                learner = Whole(*parts, self.fit_intercept)
            else:
                learner = Descent(*parts, self.l1, self.fit_intercept)
            narrow = _NARROW_FOR_RULES
        books = Ledger(shape.outputs, loss), Evidence(shape, loss, narrow)
        if loss.classifies:
            return Stream(learner, *books)
        stream = NumericStream(learner, *books)
        stream.intervals = Intervals(shape, loss)
        return stream

    def to_facts(self) -> dict[str, Any]:
        facts = {name: part_to_facts(value) for name, value in vars(self).items()}
        return facts | {"recipe": asdict(self.recipe)}

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Settings:
        settings = with_parts(facts)
        settings["recipe"] = Recipe.of(**facts["recipe"])
        return cls.resolve(**settings)

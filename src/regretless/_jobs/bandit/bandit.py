"""Choosing among arms, and seeing the reward of only the one chosen."""

import math
import secrets
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import IO, Any, NamedTuple

import numpy as np

from regretless import rules
from regretless._engine.bandit import Gambler, answer, pull
from regretless._ground.errors import InputError, quoted
from regretless._ground.jit import bind
from regretless._ground.struct import Floats
from regretless._jobs.bandit.arms import checked_arms, is_plain
from regretless._jobs.bandit.offline import Evaluation, evaluate_policy
from regretless._jobs.bandit.report import BanditReport, report_on
from regretless._jobs.bandit.simulation import Simulation, simulate_runs
from regretless._jobs.parts import own_part
from regretless._jobs.saved import Saved, State
from regretless.rules._bandit import EXP3IX, BanditRule

_new_tuple = tuple.__new__  # twice as fast as a named tuple's own constructor


class Choice(NamedTuple):
    """What ``Bandit.choose`` picked. Give it, or its ``id``, to ``reward``."""

    arm: Any
    #: The chance with which ``arm`` was picked. Log it, to evaluate other policies later.
    probability: float
    #: Counts this bandit's choices from 0. ``reward`` takes it in place of the whole choice.
    id: int


class Bandit(Saved):
    """Chooses an arm, and learns from its reward whenever that comes.

    One bandit serves one thread at a time.

    Parameters
    ----------
    arms
        Distinct labels, or a count. To be saved, labels must be text, numbers or tuples of them.
    rule
        ``EXP3IX()`` (the default), ``EXP3()`` or ``UCB1()``.
    seed
        A whole number. By default one is drawn at random.
    reward_range
        The least and the largest reward.

    Examples
    --------
    >>> bandit = Bandit(["red", "blue"], seed=0)
    >>> for _ in range(500):
    ...     choice = bandit.choose()
    ...     bandit.reward(choice, choice.arm == "blue")
    >>> bandit.report().best_arm
    'blue'
    """

    kind = "bandit"
    _slip: Any  # a view of the gambler's

    def __init__(
        self,
        arms: int | Iterable[Hashable],
        rule: Any = None,
        seed: int | None = None,
        *,
        reward_range: tuple[float, float] = (0.0, 1.0),
    ) -> None:
        rule = own_part(rule or EXP3IX(), rules, rules.Rule)
        if not isinstance(rule, BanditRule):
            advice = "A bandit takes EXP3, EXP3IX or UCB1"
            raise InputError(f"{type(rule).__name__} needs every arm's loss. {advice}")
        if not (seed is None or isinstance(seed, Integral)):
            raise InputError(f"seed must be a whole number, not {quoted(seed)}")
        self.rule, self.seed = rule, secrets.randbits(63) if seed is None else int(seed)
        self._low, self._high = _checked_range(reward_range)
        self._pending: dict[int, tuple[int, float]] = {}
        self._choices = 0
        self._late = False  # a reward came after a later choice, or never
        self._joined = False
        self._arms = checked_arms(arms)
        first = np.random.SeedSequence(self.seed % 2**64).generate_state(1, np.uint64)[0]
        self._seat(Gambler(rule.policy(len(self._arms)), int(first) >> 1))

    @property
    def arms(self) -> list[Any]:
        """The arms, in the order of ``weights_``."""
        return list(self._arms)

    @property
    def weights_(self) -> Floats:
        """Each arm's chance of being chosen next."""
        return self._gambler.policy.chances()

    @property
    def pending(self) -> list[Choice]:
        """The choices that still wait for a reward, the oldest first."""
        return [Choice(self._arms[k], chance, id) for id, (k, chance) in self._pending.items()]

    def choose(self) -> Choice:
        """Pick an arm. The choice is remembered until ``reward`` or ``forget``."""
        id = self._choices
        self._choices = id + 1
        self._pending[id] = picked = self._pull()
        return _new_tuple(Choice, (self._arms[picked[0]], picked[1], id))

    def reward(self, choice: Choice | int, reward: float) -> None:
        """Learn the reward of a choice, given whole or by its ``id``: once, but in any order."""
        slip, high = self._slip, self._high
        try:
            id = choice[2] if type(choice) is Choice else self._find(choice)
            arm, chance = self._pending[id]
            slip[2] = loss = (high - reward) / (high - self._low)
            sound = 0 <= loss <= 1 and (type(choice) is not Choice or choice[1] == chance)
        except KeyError, TypeError, ValueError, OverflowError:
            sound = False
        if not sound:
            self._find(choice)
            limits = f"{self._low:g} to {high:g}"
            raise InputError(f"the reward {quoted(reward)} is not in reward_range, {limits}")
        del self._pending[id]
        if id + 1 != self._choices:
            self._late = True
        slip[0], slip[1] = arm, chance
        self._answer()

    def forget(self, choice: Choice | int) -> None:
        """Stop waiting for a reward. If silence means failure, give the least reward instead."""
        del self._pending[self._find(choice)]
        self._late = True

    def add_arm(self, arm: Hashable) -> None:
        """Add an arm. It starts with an equal share of the chances, or under UCB1 goes next."""
        arms, old = checked_arms([*self._arms, arm]), self._gambler
        gambler = Gambler(self.rule.policy(len(arms)), 0)
        gambler.inherit(old)
        gambler.policy.welcome(len(self._arms))
        self._arms, self._joined = arms, self._joined or self._choices > 0
        self._seat(gambler)

    def report(self) -> BanditReport:
        """Each arm's record, and the rule's guarantee if it applies. It changes nothing."""
        late = self._late or any(id + 1 != self._choices for id in self._pending)
        excuse = "an arm joined after the start" if self._joined else None
        excuse = "some rewards came late, or never" if late else excuse
        span = (self._low, self._high)
        return report_on(self._gambler.policy, self._arms, span, len(self._pending), excuse)

    def simulate(self, means: Any, rounds: int | None = None, runs: int = 100) -> Simulation:
        """Regret curves of fresh bandits with this rule. This one does not change.

        Parameters
        ----------
        means
            Each arm's mean reward; or a row of them for each round, repeated as needed. A reward is
            one end of ``reward_range``, drawn so as to have that mean.
        rounds
            The length of a run. By default it is the number of rows of ``means``.
        runs
            How many independent runs.
        """
        span = (self._low, self._high)
        return simulate_runs(self.rule, len(self._arms), span, self.seed, means, rounds, runs)

    def evaluate(
        self, arms: Any, rewards: Any, propensities: Any, coverage: float = 0.95
    ) -> Evaluation:
        """``evaluate_policy`` for the present chances, on a log that they were not learnt from."""
        policy = dict(zip(self._arms, self.weights_.tolist(), strict=True))
        return evaluate_policy(policy, arms, rewards, propensities, coverage)

    def _seat(self, gambler: Gambler) -> None:
        self._gambler, self._slip = gambler, gambler._slip.data
        self._pull, self._answer = bind(pull, gambler), bind(answer, gambler)

    def _find(self, choice: Any) -> int:
        """The id of a pending choice, or else an error that says what is wrong."""
        id = choice.id if isinstance(choice, Choice) else choice
        if not isinstance(id, Integral) or isinstance(id, bool):
            raise InputError(f"give a choice from choose(), or its id, not {quoted(choice)}")
        if not 0 <= int(id) < self._choices:
            raise InputError(f"this bandit has not made choice {id}. Was it saved before choosing?")
        if int(id) not in self._pending:
            raise InputError(f"choice {id} was already rewarded or forgotten")
        if isinstance(choice, Choice) and choice.probability != self._pending[int(id)][1]:
            raise InputError(f"choice {id} was made by another bandit")
        return int(id)

    def _settings(self) -> dict[str, Any]:
        span = (self._low, self._high)
        return {"arms": self._arms, "rule": self.rule, "seed": self.seed, "reward_range": span}

    def _write(self, file: IO[bytes]) -> None:
        for arm in self._arms:
            if not is_plain(arm):
                advice = "Use text or numbers as arms, or pickle this bandit"
                raise InputError(f"a model file cannot hold the arm {quoted(arm)}. {advice}")
        super()._write(file)

    def __getstate__(self) -> State:
        waiting = [(id, *picked) for id, picked in self._pending.items()]
        arrays = {"pending": np.array(waiting, float).reshape(-1, 3)}
        return {"late": self._late, "joined": self._joined}, arrays | self._gambler.state()

    def __setstate__(self, state: State) -> None:
        facts, arrays = state
        self._gambler.restore(arrays)
        self._late, self._joined = bool(facts["late"]), bool(facts["joined"])
        self._choices = self._gambler.policy.rounds
        self._pending = {int(id): (int(k), chance) for id, k, chance in arrays["pending"].tolist()}
        if not all(0 <= k < len(self._arms) and 0 < p <= 1 for k, p in self._pending.values()):
            raise InputError("a pending choice has an impossible arm or probability")


def _checked_range(given: Any) -> tuple[float, float]:
    ends = list(given) if isinstance(given, Iterable) else []
    numeric = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
    if not (numeric and 0 < ends[1] - ends[0] < math.inf):
        raise InputError(f"reward_range must be a low and a higher number, not {quoted(given)}")
    return float(ends[0]), float(ends[1])

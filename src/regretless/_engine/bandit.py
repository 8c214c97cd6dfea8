"""The bandit's two steps, and the simulator that repeats them."""

import numpy as np

from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Integers, Struct
from regretless.rules._bandit import Policy

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Gambler(Struct):
    """A policy with its random numbers."""

    policy: Policy
    random: int
    #: What ``answer`` is to learn: an arm, its chance and its loss.
    _slip: Floats

    def __init__(self, policy: Policy, seed: int) -> None:
        self.policy, self.random, self._slip = policy, seed, np.zeros(3)

    def draw(self) -> float:
        """Uniform on [0, 1), by SplitMix64 (Steele, Lea and Flood, 2014): its state is one word."""
        word = np.uint64(self.random) + _STRIDE
        self.random = np.int64(word)  # type: ignore[assignment]
        word = (word ^ (word >> np.uint64(30))) * _FIRST
        word = (word ^ (word >> np.uint64(27))) * _SECOND
        return float((word ^ (word >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53

    def choose(self) -> tuple[int, float]:
        arm, chance = self.policy.pick(self.draw())
        self.policy.pulls[arm] += 1
        self.policy.rounds += 1
        return arm, chance

    def learn(self, arm: int, chance: float, loss: float) -> None:
        self.policy.answers[arm] += 1
        self.policy.losses[arm] += loss
        self.policy.learn(arm, chance, loss)


@kernel
def pull(gambler: Gambler) -> tuple[int, float]:
    return gambler.choose()


@kernel
def answer(gambler: Gambler) -> None:
    slip = gambler._slip
    gambler.learn(int(slip[0]), slip[1], slip[2])


@kernel
def simulate(gambler: Gambler, means: Floats, stops: Integers, incurred: Floats) -> None:
    """Play against losses that are 1 with chance ``means``, whose rows repeat in a cycle.

    After each number of rounds in ``stops``, ``incurred`` gets the sum of the chosen arms' means.
    """
    total, done, row = 0.0, 0, 0
    for place in range(len(stops)):
        while done < stops[place]:
            arm, chance = gambler.choose()
            gambler.learn(arm, chance, float(gambler.draw() < means[row, arm]))
            total += means[row, arm]
            done, row = done + 1, row + 1 if row + 1 < len(means) else 0
        incurred[place] = total

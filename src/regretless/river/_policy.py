"""A ``Bandit`` as a River policy."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from river.bandit import base

from regretless._ground.errors import InputError, quoted
from regretless._jobs.bandit.bandit import Bandit, Choice


class Policy(base.Policy):
    """``regretless.Bandit``, with the same parameters but for ``arms``, as a River policy.

    Arms may join, but each ``pull`` must offer all the earlier ones. ``update`` answers the arm's
    latest unanswered pull. ``bandit`` is the ``Bandit`` itself, or None before the first pull.
    """

    def __init__(
        self,
        rule: Any = None,
        seed: int | None = None,
        reward_range: tuple[float, float] = (0.0, 1.0),
    ) -> None:
        super().__init__()
        self.rule, self.seed, self.reward_range = rule, seed, reward_range
        self.bandit: Bandit | None = None
        self._unanswered: defaultdict[Hashable, list[Choice]] = defaultdict(list)

    def _pull(self, arm_ids: Sequence[Hashable]) -> Any:
        if self.bandit is None:
            self.bandit = Bandit(arm_ids, self.rule, self.seed, reward_range=self.reward_range)
        if (offered := list(arm_ids)) != (known := self.bandit.arms):
            for arm in set(known).difference(offered):
                raise InputError(f"the arm {quoted(arm)} is not offered, and arms cannot leave")
            for arm in dict.fromkeys(arm for arm in offered if arm not in known):
                self.bandit.add_arm(arm)
        choice = self.bandit.choose()
        self._unanswered[choice.arm].append(choice)
        return choice.arm

    def update(self, arm_id: Hashable, reward: float) -> None:
        """Learn the reward of a pull."""
        if self.bandit is None or not (choices := self._unanswered.get(arm_id)):
            raise InputError(f"no pull of the arm {quoted(arm_id)} is waiting for a reward")
        self.bandit.reward(choices[-1], reward)
        choices.pop()
        super().update(arm_id, reward)

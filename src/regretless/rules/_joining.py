"""Experts or arms that join a run under way."""

import numpy as np

from regretless.rules._hedge import ExponentialWeights
from regretless.rules._player import Player


def welcome(player: Player, known: int) -> None:
    """After ``inherit``, give each expert from ``known`` up an equal share of the weight."""
    count = len(player.play)
    if isinstance(player, ExponentialWeights):
        logs = player.log_weights
        logs[known:] = np.logaddexp.reduce(logs[:known]) - np.log(known)
    player.play[:known] *= known / count
    player.play[known:] = 1 / count

"""Future daily costs from past ones, with the level of use free to drift."""

import numpy as np

from simcore.engine.streams import Streams
from simcore.inputs.ranges import Floats

HALF_LIFE_DAYS = 14
DRIFT = 0.1  # standard deviation of a day's change in the log level


def future_days(past: Floats, days: int, streams: Streams) -> Floats:
    """[run, day], for the days that follow `past`."""
    weights = 0.5 ** (np.arange(len(past))[::-1] / HALF_LIFE_DAYS)
    generator, future = streams.generator("days"), np.empty((streams.runs, days))
    for day in range(days):
        # The same weekday is the best guide, once there are enough of them.
        like = weights * np.where((len(past) + day - np.arange(len(past))) % 7 == 0, len(past) / 2, 1)
        future[:, day] = generator.choice(past, streams.runs, p=like / like.sum())
    variance = DRIFT**2 * (HALF_LIFE_DAYS + np.arange(1, days + 1)) + 1 / len(past)
    walk = DRIFT * streams.shocks("drift", days).cumsum(axis=1)
    level = streams.normals("level")[:, None] * np.sqrt(variance[0] - DRIFT**2)
    return future * np.exp(level + walk - variance / 2)

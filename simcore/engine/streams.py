"""Randomness as an argument: a stream for each named input, so that two options see the same draws."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from simcore.engine.compiled import step
from simcore.inputs.errors import InputError
from simcore.inputs.ranges import Floats, Number, Range, median, parse_whole

MOST_RUNS = 100_000
STRIDE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Streams:
    """The draws of `runs` simulated periods. With `at_median`, every range stays at its median."""

    runs: int
    seed: int
    at_median: bool = False
    ranges: dict[str, Floats] = field(default_factory=dict)  # each range met so far, and its draws

    @classmethod
    def checked(cls, runs: int, seed: int) -> "Streams":
        bounds = {"runs": (runs, 1, MOST_RUNS), "seed": (seed, 0, 1e15)}
        for name, (value, least, most) in bounds.items():
            try:
                parse_whole(value, least=least, most=most)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return cls(int(runs), int(seed))

    def generator(self, name: str) -> np.random.Generator:
        label = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest())
        return np.random.default_rng([self.seed, label])

    def keys(self, name: str) -> NDArray[np.uint64]:
        """A key for each run, from which the kernels hash their own draws."""
        return self.generator(name).bit_generator.random_raw(self.runs)

    def normals(self, name: str) -> Floats:
        """A standard normal for each run, one from each of `runs` equally likely strata.

        Stratifying makes the quantiles of a few hundred runs as steady as those of many thousands.
        """
        from scipy.special import ndtri

        generator = self.generator(name)
        return ndtri((generator.permutation(self.runs) + generator.random(self.runs)) / self.runs)

    def get(self, name: str, number: Number) -> Floats:
        """A range's value in each run, or a fixed number as an array of one."""
        if not isinstance(number, Range) or self.at_median:
            return np.array([median(number)], dtype=float)
        self.ranges[name] = number.at(self.normals(name))
        return self.ranges[name]


@step
def scramble(counter: np.uint64) -> np.uint64:
    """64 random bits from a counter (SplitMix64). No state, so the order of the work cannot matter."""
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@step
def bits_at(key: np.uint64, index: int) -> np.uint64:
    return scramble(key + np.uint64(index) * STRIDE)


@step
def more_bits(bits: np.uint64, salt: int) -> np.uint64:
    """Bits that are independent of `bits`, and of those from any other salt."""
    return scramble(bits ^ np.uint64(salt))


@step
def uniform(bits: np.uint64) -> float:
    """A number in [0, 1) from the top 28 bits, which the table draws leave alone."""
    return np.int64(bits >> np.uint64(36)) / 2.0**28  # type: ignore[return-value]

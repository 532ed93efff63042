"""Random choices and arrays, for the generators of differential cases."""

from typing import TypeVar

import numpy as np
from differential import Rng

T = TypeVar("T")


def pick(rng: Rng, *choices: T) -> T:
    return choices[rng.integers(len(choices))]


def coin(rng: Rng) -> bool:
    return bool(rng.integers(2))


def ints(rng: Rng, low: int, high: int, count: int) -> list[int]:
    """Both bounds are included."""
    return [int(value) for value in rng.integers(low, high + 1, count)]


def floats(rng: Rng, *shape: int) -> np.ndarray:
    return rng.normal(size=shape).astype(np.float32)

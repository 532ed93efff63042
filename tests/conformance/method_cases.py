"""For each method with a NumPy name: how to draw its arguments, and what NumPy makes of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from draws import pick
from numpy.lib.stride_tricks import sliding_window_view

FLOATS = ["float16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = [*FLOATS, *FLOATS, *INTEGERS]
TRUTHY = [*NUMBERS, "bool"]
ELEMENTS = [*TRUTHY, "str"]
PADDINGS = ["edge", "reflect", "symmetric", "wrap", "linear_ramp", "maximum", "minimum", "mean", "median"]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0]


@dataclass
class Host:
    """An argument that Rust takes as a plain value."""

    value: Any


@dataclass
class Axes:
    axis: int | tuple[int, ...] | None
    keepdims: bool = False

    def code(self) -> np.ndarray:
        return np.array([self.keepdims, self.axis is None, *np.ravel(() if self.axis is None else self.axis)], np.int64)


class Draw:
    """Seeded arguments of one element type. They tie often, and some are empty, long or wrong."""

    def __init__(self, rng: np.random.Generator, dtype: str) -> None:
        self.rng, self.dtype = rng, dtype

    def pick(self, *choices: Any) -> Any:
        return pick(self.rng, *choices)

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def between(self, low: int, high: int, shape: Any = ()) -> np.ndarray:
        return np.asarray(self.rng.integers(low, high + 1, shape))

    def count(self, high: int, shape: Any = ()) -> np.ndarray:
        return self.between(-1 if self.chance(0.1) else 0, high, shape)

    def shape(self, least: int = 1, most: int = 3, sizes: tuple[int, ...] = (0, 1, 1, 2, 2, 3, 3, 4, 5)) -> list[int]:
        return [self.pick(*sizes) for _ in range(self.between(least, most))]

    def long_shape(self) -> list[int]:
        return self.pick(self.shape(), self.shape(), [self.pick(33, 70, 300)], [2, 40])

    def tensor(self, shape: Any = None, special: float = 0.2) -> np.ndarray:
        shape = self.shape(0) if shape is None else shape
        small = self.between(-3, 6, shape)
        if self.dtype == "str":
            return np.asarray(np.array(["", "a", "ab", "b", "é", "Z", "z", "10", "9", " "])[small])
        if self.dtype not in FLOATS:
            return np.asarray(small > 1 if self.dtype == "bool" else small).astype(self.dtype)
        values = np.where(self.rng.random(shape) < 0.5, small, self.rng.normal(0, 3, shape))
        is_special = self.rng.random(shape) < special * self.pick(0, 1, 2)
        return np.where(is_special, self.rng.choice(SPECIAL, shape), values).astype(self.dtype)

    def plain(self, shape: Any = None) -> np.ndarray:
        """Small, finite and not negative unless it is a float, so that sums and products stay exact."""
        values = self.tensor(shape, special=0)
        return values if self.dtype in FLOATS else np.asarray(values % 4)

    def wide(self) -> np.ndarray:
        """Floats of every magnitude, whole powers, and the ends of the type."""
        info = np.finfo(self.dtype)
        spread = 2.0 ** self.rng.uniform(info.minexp, info.maxexp - 1, 24) * self.rng.choice([-1, 1], 24)
        ends = [info.max, info.min, info.tiny, 2 * info.tiny, 3 * info.tiny, info.smallest_subnormal, 1 - info.epsneg]
        powers = [2.0 ** self.between(-14, 15), 10.0 ** self.between(0, 4), self.pick(0.5, -0.5, 2, -2, 80, -80)]
        near = [*self.rng.normal(0, 1, 12), *self.rng.normal(0, 1e-4, 4)]
        return self.rng.permutation(np.array([*spread, *ends, *powers, *near, *SPECIAL, *SPECIAL], self.dtype))

    def axis(self, rank: int) -> int:
        return rank if rank == 0 or self.chance(0.03) else int(self.between(-rank, rank - 1))

    def one_axis(self, x: np.ndarray) -> Axes:
        return Axes(None if x.ndim == 0 or self.chance(0.15) else self.axis(x.ndim))

    def some_axes(self, rank: int, least: int = 0) -> tuple[int, ...]:
        chosen = self.rng.permutation(rank)[: self.between(min(least, rank), rank)]
        return tuple(int(axis - rank * self.pick(0, 1)) for axis in chosen)

    def axes(self, x: np.ndarray, keeps: bool = True) -> Axes:
        return Axes(self.pick(self.one_axis(x).axis, self.some_axes(x.ndim)), keeps and self.chance(0.4))

    def partner(self, shape: Any) -> list[int]:
        """A shape that broadcasts with this one."""
        return [self.pick(size, size, 1) for size in shape]

    def positions(self, size: int, shape: Any) -> np.ndarray:
        return self.between(-size, max(size - 1, 0) + self.chance(0.05), shape)


@dataclass
class Method:
    types: list[str]
    draw: Callable[[Draw], list[Any]]
    numpy: Callable[..., Any]
    # A float result may be off by this many epsilons of itself, and this many of the largest argument.
    own_error: float = 0
    shared_error: float = 0


def in_f64(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's result in full precision, rounded once."""

    def rounded(x: np.ndarray, *rest: Any) -> Any:
        if x.dtype.kind != "f":
            return np.asarray(function(x, *rest)).astype(x.dtype)
        wide = [it.astype(float) if isinstance(it, np.ndarray) and it.dtype.kind == "f" else it for it in (x, *rest)]
        return np.asarray(function(*wide)).astype(x.dtype)

    return rounded


def unary(function: Callable[..., Any], own_error: float = 4, shared_error: float = 0) -> Method:
    return Method(FLOATS, lambda d: [d.wide()], in_f64(function) if own_error else function, own_error, shared_error)


def binary(function: Callable[..., Any], own_error: float = 4) -> Method:
    exact = in_f64(function) if own_error else function
    return Method(FLOATS, lambda d: [d.wide()[:, None], d.wide()], exact, own_error)


def along(d: Draw) -> list[Any]:
    return [x := d.tensor(d.long_shape()), d.one_axis(x)]


def over(d: Draw) -> list[Any]:
    return [x := d.tensor(special=0.05), d.axes(x)]


def over_plainly(d: Draw) -> list[Any]:
    return [x := d.tensor(), d.axes(x, keeps=False)]


def reduction(function: Callable[..., Any], draw: Callable[[Draw], list[Any]] = over, **named: int) -> Method:
    def reduced(x: np.ndarray, axes: Axes, *rest: Any) -> Any:
        return function(x, axis=axes.axis, keepdims=axes.keepdims, **dict(zip(named, rest, strict=True)))

    return Method(FLOATS, draw, in_f64(reduced), 8, 4)


def falling(x: np.ndarray, axis: int | None) -> np.ndarray:
    """Equal elements keep their order."""
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)


def top_k(x: np.ndarray, k: np.ndarray, axis: int) -> Any:
    order = falling(x, axis)
    if not 0 <= k <= x.shape[axis]:
        raise ValueError("k")
    positions = np.take(order, np.arange(k), axis)
    return np.take_along_axis(x, positions, axis), positions


def logsumexp(x: np.ndarray, axis: Any, keepdims: bool) -> Any:
    return np.logaddexp.reduce(x, axis, keepdims=keepdims, initial=-np.inf)


def ranked(function: Callable[..., Any], x: np.ndarray, axis: Any, keepdims: bool, **q: Any) -> Any:
    """NumPy means to give NaN for no elements, but fails on many such shapes."""
    if x.size:
        return function(x, axis=axis, keepdims=keepdims, **q)
    return np.full(np.shape(function([0], **q)) + np.sum(x, axis, keepdims=keepdims).shape, np.nan)


def quantile_arguments(d: Draw) -> list[Any]:
    shares = d.rng.choice([0, 0.25, 0.5, 0.9, 1, d.rng.random(), 1.5 if d.chance(0.2) else 0.75], d.pick((), (), 3))
    return [*over(d), np.asarray(shares, d.dtype)]


def search_arguments(d: Draw) -> list[Any]:
    return [np.sort(d.tensor([d.pick(0, 1, 5, 40, 90)])), d.tensor(d.pick(d.shape(0), d.long_shape()))]


def interp_arguments(d: Draw) -> list[Any]:
    count = d.pick(0, 1, 2, 5, 5, 40, 40)
    values = d.tensor([count + d.chance(0.05)], special=0)
    return [d.tensor(d.long_shape() if count else [2]), np.sort(d.tensor([count], special=0)), values]


def interp(x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> Any:
    """NumPy overlooks a NaN if there is one point."""
    return np.where(np.isnan(x), np.nan, np.interp(x, xs, ys))


def pad_arguments(d: Draw, x: np.ndarray) -> list[Any]:
    return [x, d.count(d.pick(1, 2, 9), (d.pick(1, x.ndim, x.ndim), 2))]


def pad_with_arguments(d: Draw) -> list[Any]:
    mode = int(d.between(0, 3 if d.dtype in ("bool", "str") else 8))
    x = d.tensor(d.shape()) if mode < 4 else d.plain(d.shape()) if mode in (4, 7) else d.tensor(d.shape()) % 5
    return [*pad_arguments(d, x), Host(mode)]


def along_axis_arguments(d: Draw, broadcasts: bool) -> list[Any]:
    shape = d.shape()
    axis, picked = int(d.between(-len(shape), len(shape) - 1)), d.partner(shape)
    picked[axis] = d.pick(0, 1, 4)
    x = d.tensor(d.partner(shape) if broadcasts else shape)
    # NumPy does not look at positions that select nothing.
    picked[axis] *= x.size > 0 and np.prod(picked) > 0
    positions = d.positions(x.shape[axis], picked)
    values = [] if broadcasts else [d.tensor(d.pick((), d.partner(positions.shape)))]
    return [x, positions, *values, Host(axis)]


def put_along_axis(x: np.ndarray, positions: np.ndarray, values: np.ndarray, axis: int) -> np.ndarray:
    x = x.astype(np.result_type(x, values))
    np.put_along_axis(x, positions, values, axis)
    return x


def take_arguments(d: Draw) -> list[Any]:
    x = d.tensor(d.shape(sizes=(1, 2, 3, 4)))
    return [x, d.positions(min(x.shape), d.shape(0, 2)), d.one_axis(x)]


def repeat_arguments(d: Draw) -> list[Any]:
    x = d.tensor(d.long_shape())
    axes = d.one_axis(x)
    size = x.size if axes.axis is None else (*x.shape, 1)[axes.axis % (x.ndim + 1) if axes.axis >= 0 else axes.axis - 1]
    return [x, d.count(3, d.pick((), (), size, size, 1, 2)), axes]


def repeat(x: np.ndarray, counts: np.ndarray, axes: Axes) -> np.ndarray:
    np.zeros(counts.min(initial=0))
    return np.repeat(x, counts, axes.axis)


def roll_arguments(d: Draw) -> list[Any]:
    x = d.tensor(d.shape())
    axes = Axes(d.pick(d.one_axis(x).axis, d.some_axes(x.ndim, 1)))
    return [x, d.between(-9, 9, d.pick((), np.shape(axes.axis))), axes]


def window_arguments(d: Draw) -> list[Any]:
    x = d.tensor(d.shape(sizes=(0, 2, 4, 7)))
    return [x, d.count(3), Host(d.axis(x.ndim))]


def windows_by(x: np.ndarray, size: np.ndarray, axis: int, step: np.ndarray) -> np.ndarray:
    if step < 1:
        raise ValueError("step")
    return sliding_window_view(x, size, axis)[(slice(None),) * (axis % x.ndim) + (slice(None, None, step),)]


def unstack(x: np.ndarray, axis: int) -> Any:
    first, second = np.unstack(x, axis=axis)
    return first, second


def tensordot_arguments(d: Draw) -> list[Any]:
    own = d.shape(0)
    axes = d.some_axes(len(own))
    other = [own[axis] + d.chance(0.05) for axis in axes] + d.shape(0, 2)
    order = d.rng.permutation(len(other))
    paired = tuple(int(at) for at in np.argsort(order)[: len(axes)])
    return [d.plain(own), d.plain([other[at] for at in order]), Axes(axes), Axes(paired)]


def vector_arguments(d: Draw, length: int) -> list[Any]:
    shape = d.shape()
    axis, other = int(d.between(-len(shape), len(shape) - 1)), d.partner(shape)
    shape[axis], other[axis] = length, 5 if d.chance(0.1) else length
    return [d.plain(shape), d.plain(other), Host(axis)]


def matrices(d: Draw) -> np.ndarray:
    side = d.pick(1, 2, 3)
    return d.plain([*d.shape(0, 1), side, side + d.chance(0.05)])


def signal(d: Draw, is_complex: bool) -> list[Any]:
    shape = d.shape(1, 3, (1, 2, 3, 4, 7, 8, 0 if d.chance(0.2) else 12))
    axes = Axes(d.pick(None, d.axis(len(shape)), d.some_axes(len(shape), 1)))
    return [d.plain(shape + [2] * is_complex), axes]


def transform(function: Callable[..., Any], is_complex: bool) -> Callable[..., Any]:
    def transformed(x: np.ndarray, axes: Axes, *length: np.ndarray) -> Any:
        z = x[..., 0] + 1j * x[..., 1] if is_complex else x
        listed = list(range(z.ndim)) if axes.axis is None else np.ravel(axes.axis).tolist()
        sizes = [z.shape[axis] for axis in listed[: len(listed) - len(length)]] + [int(it) for it in length]
        # NumPy reads a size of -1 as the signal's own, and does not fill an empty spectrum with zeros.
        if min(sizes) < 1:
            raise ValueError("length")
        if z.shape[listed[-1]] == 0:
            z = np.insert(z, 0, 0, listed[-1])
        result = function(z, sizes, listed)
        return np.stack([result.real, result.imag], -1) if np.iscomplexobj(result) else result

    return in_f64(transformed)


def frequencies(function: Callable[..., Any]) -> Method:
    def of(spacing: np.ndarray, length: np.ndarray) -> Any:
        np.zeros(length)
        return function(int(length), float(spacing))

    return Method(FLOATS, lambda d: [np.asarray(d.pick(0.5, 0.01, 3), d.dtype), d.count(9)], in_f64(of), 2)


def mel_arguments(d: Draw) -> list[Any]:
    rate = d.pick(8000, 16000, 44100)
    settings = [rate, d.pick(64, 255, 400), d.pick(1, 10, 80), d.pick(0, 20, 1500), d.pick(rate // 2, 3800)]
    return [Host(np.array(settings + [d.pick(0, 1), d.pick(0, 1)], np.uint32)), Host(np.zeros(0, d.dtype))]


def mel_filters(settings: np.ndarray, like: np.ndarray) -> np.ndarray:
    rate, size, bands, lowest, highest, is_htk, is_normalized = settings.tolist()
    ends = np.array([lowest, highest], float)
    if is_htk:
        corners = np.geomspace(*(700 + ends), bands + 2) - 700
    else:
        mels = np.linspace(
            *np.where(ends < 1000, ends * 3 / 200, 15 + 27 * np.log(ends / 1000) / np.log(6.4)), bands + 2
        )
        corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(size, 1 / rate)
    triangles = [(np.interp(hertz, it, [0, 1, 0]), it[2] - it[0]) for it in sliding_window_view(corners, 3)]
    return np.array([weights * (2 / base if is_normalized else 1) for weights, base in triangles], like.dtype)


def one_hot(classes: np.ndarray, count: np.ndarray, like: np.ndarray) -> np.ndarray:
    return (np.where(classes < 0, classes + count, classes)[..., None] == np.arange(count)).astype(like.dtype)


def bincount_arguments(d: Draw) -> list[Any]:
    x = d.count(9, d.pick(0, 1, 7, 50))
    return [(np.abs(x) if d.dtype.startswith("u") else x).astype(d.dtype), d.count(12)]


def bincount(x: np.ndarray, least: np.ndarray, *weights: np.ndarray) -> np.ndarray:
    # NumPy does not look at the weights of no elements.
    if weights and weights[0].shape != x.shape:
        raise ValueError("weights")
    counts = np.bincount(x.astype(np.int64), *weights, minlength=int(least))
    return counts.astype(np.float32) if weights else counts


def vector_norm(x: np.ndarray, axis: Any, keepdims: bool, ord: float) -> Any:
    if ord == -np.inf:
        return np.abs(x).min(axis, keepdims=keepdims, initial=np.inf)
    return np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


def unique_all(x: np.ndarray) -> Any:
    return np.unique(x, True, True, True, equal_nan=False)


def grids(d: Draw) -> list[Any]:
    return [d.tensor(d.shape(0, 2, (0, 1, 2, 3))) for _ in range(3)]


def with_correction(d: Draw) -> list[Any]:
    return [*over(d), Host(d.pick(1.0, 1.0, 0.5, 3.0))]


def off_the_poles(d: Draw) -> list[Any]:
    """Here the tangent magnifies the last bit of its argument at most 100 times."""
    x = d.tensor([50])
    return [x[~(np.abs(np.cos(x)) < 0.1)]]


def one(d: Draw) -> list[Any]:
    return [d.tensor(d.pick(d.shape(0), d.long_shape()))]


METHODS = {
    "acos": unary(np.acos),
    "acosh": unary(np.acosh),
    "argsort": Method(NUMBERS, along, lambda x, axes: np.argsort(x, axes.axis, stable=True)),
    "argsort_descending": Method(NUMBERS, along, lambda x, axes: falling(x, axes.axis)),
    "asin": unary(np.asin),
    "asinh": unary(np.asinh),
    "atan": unary(np.atan),
    "atan2": binary(np.atan2),
    "atanh": unary(np.atanh),
    "bincount": Method(INTEGERS, bincount_arguments, bincount),
    "bincount_weighted": Method(
        INTEGERS,
        lambda d: [*(it := bincount_arguments(d)), d.between(-8, 8, it[0].size + d.chance(0.1)).astype("f") / 4],
        bincount,
    ),
    "broadcast_to": Method(
        ELEMENTS,
        lambda d: [d.tensor(d.partner(it := d.shape(0))), np.array(d.shape(0, 1) + d.pick(it, d.partner(it)), int)],
        np.broadcast_to,
    ),
    "copysign": binary(np.copysign, 0),
    "cosh": unary(np.cosh),
    "count_nonzero": Method(TRUTHY, over, lambda x, it: np.count_nonzero(x, it.axis, keepdims=it.keepdims)),
    "cross": Method(
        FLOATS, partial(vector_arguments, length=3), in_f64(lambda a, b, at: np.cross(a, b, axis=at)), 2, 20
    ),
    "cumprod": Method(
        NUMBERS,
        lambda d: [x := d.tensor(d.shape(1, 2)), d.one_axis(x)],
        in_f64(lambda x, it: np.cumprod(x, it.axis)),
        8,
    ),
    "cumsum": Method(NUMBERS, along, in_f64(lambda x, it: np.cumsum(x, it.axis)), 8, 100),
    "det": Method(FLOATS[:2], lambda d: [matrices(d)], in_f64(np.linalg.det), 8, 100),
    "diff": Method(
        NUMBERS, lambda d: [x := d.tensor(d.shape()), Host(d.axis(x.ndim))], lambda x, at: np.diff(x, 1, at)
    ),
    "expm1": unary(np.expm1),
    "fft": Method(FLOATS, partial(signal, is_complex=True), transform(np.fft.fftn, True), 8, 1000),
    "fftfreq": frequencies(np.fft.fftfreq),
    "fftshift": Method(
        ELEMENTS, over_plainly, lambda x, it: x if it.axis == () or not x.ndim else np.fft.fftshift(x, it.axis)
    ),
    "flip": Method(ELEMENTS, over_plainly, lambda x, axes: np.flip(x, axes.axis)),
    "full_like": Method(ELEMENTS, lambda d: [d.tensor(), Host(d.tensor(()))], lambda x, it: np.full(x.shape, it)),
    "hypot": binary(np.hypot),
    "ifft": Method(FLOATS, partial(signal, is_complex=True), transform(np.fft.ifftn, True), 8, 100),
    "ifftshift": Method(
        ELEMENTS, over_plainly, lambda x, it: x if it.axis == () or not x.ndim else np.fft.ifftshift(x, it.axis)
    ),
    "interp": Method(FLOATS, interp_arguments, in_f64(interp), 2, 4),
    "irfft": Method(FLOATS, lambda d: [*signal(d, True), d.count(12)], transform(np.fft.irfftn, True), 8, 100),
    "is_finite": unary(np.isfinite, 0),
    "isin": Method(ELEMENTS, lambda d: one(d) + one(d), np.isin),
    "linspace": Method(
        FLOATS, lambda d: [d.plain(()), d.plain(()), d.count(d.pick(2, 9, 400))], in_f64(np.linspace), 1
    ),
    "log10": unary(np.log10, 2),
    "log1p": unary(np.log1p),
    "log2": unary(np.log2, 2),
    "logaddexp": Method(FLOATS, lambda d: [d.tensor([9, 1]) * 40, d.tensor([7]) * 40], in_f64(np.logaddexp), 4, 0.1),
    "logsumexp": reduction(logsumexp, lambda d: [x := np.asarray(d.tensor() * d.pick(1, 500)), d.axes(x)]),
    "matrix_power": Method(
        NUMBERS, lambda d: [matrices(d), Host(int(d.between(0, 3)))], in_f64(np.linalg.matrix_power), 8, 400
    ),
    "median": reduction(partial(ranked, np.median)),
    "mel_filters": Method(FLOATS, mel_arguments, mel_filters, 1, 1),
    "meshgrid": Method(ELEMENTS, grids, np.meshgrid),
    "meshgrid_ij": Method(ELEMENTS, grids, partial(np.meshgrid, indexing="ij")),
    "move_axis": Method(ELEMENTS, lambda d: [x := d.tensor(), Host(d.axis(x.ndim)), Host(d.axis(x.ndim))], np.moveaxis),
    "nan_to_num": unary(np.nan_to_num, 0),
    "nan_to_num_with": Method(
        FLOATS, lambda d: [d.wide(), *(d.tensor(()) for _ in "abc")], lambda x, *it: np.nan_to_num(x, True, *it)
    ),
    "nextafter": binary(np.nextafter, 0),
    "nonzero": Method(TRUTHY, one, lambda x: np.stack(np.nonzero(x))),
    "one_hot": Method(
        TRUTHY, lambda d: [d.between(-5, 5, d.shape(0)).astype("i"), d.between(1, 5), Host(d.tensor([0]))], one_hot
    ),
    "ones_like": Method(TRUTHY, one, np.ones_like),
    "outer": Method(NUMBERS, lambda d: [d.tensor(), d.tensor()], np.outer),
    "pad": Method(
        ELEMENTS,
        lambda d: [*pad_arguments(d, d.tensor(d.shape())), d.tensor(())],
        lambda x, it, value: np.pad(x, it, constant_values=value),
    ),
    "pad_with": Method(ELEMENTS, pad_with_arguments, lambda x, widths, mode: np.pad(x, widths, PADDINGS[mode]), 2, 2),
    "put_along_axis": Method(ELEMENTS, partial(along_axis_arguments, broadcasts=False), put_along_axis),
    "quantile": reduction(partial(ranked, np.quantile), quantile_arguments, q=1),
    "remainder": Method(
        NUMBERS, lambda d: [d.tensor([7, 1]), (it := d.tensor([5]))[(it != 0) | (d.dtype in FLOATS)]], np.remainder
    ),
    "repeat": Method(ELEMENTS, repeat_arguments, repeat),
    "rfft": Method(FLOATS, partial(signal, is_complex=False), transform(np.fft.rfftn, False), 8, 1000),
    "rfftfreq": frequencies(np.fft.rfftfreq),
    "roll": Method(ELEMENTS, roll_arguments, lambda x, shift, axes: np.roll(x, shift, axes.axis)),
    "rsqrt": unary(lambda x: 1 / np.sqrt(x), 2),
    "searchsorted": Method(NUMBERS, search_arguments, np.searchsorted),
    "searchsorted_right": Method(NUMBERS, search_arguments, partial(np.searchsorted, side="right")),
    "select": Method(
        ELEMENTS,
        lambda d: [d.tensor(it := d.shape(0)), d.tensor(d.partner(it)), d.between(0, 1, d.partner(it)) > 0],
        lambda a, b, mask: np.where(mask, a, b),
    ),
    "signbit": unary(np.signbit, 0),
    "silu": Method(FLOATS, one, in_f64(lambda x: x / (1 + np.exp(-x))), 4, 2),
    "sinh": unary(np.sinh),
    "sliding_windows": Method(ELEMENTS, window_arguments, sliding_window_view),
    "sliding_windows_by": Method(ELEMENTS, lambda d: [*window_arguments(d), d.count(3)], windows_by),
    "sort": Method(NUMBERS, along, lambda x, axes: np.sort(x, axes.axis)),
    "sort_descending": Method(NUMBERS, along, lambda x, it: np.flip(np.sort(x, it.axis), it.axis)),
    "square": Method(NUMBERS, one, np.square),
    "std": reduction(np.std),
    "std_with": reduction(np.std, with_correction, ddof=1),
    "take": Method(ELEMENTS, take_arguments, lambda x, positions, axes: np.take(x, positions, axes.axis)),
    "take_along_axis": Method(ELEMENTS, partial(along_axis_arguments, broadcasts=True), np.take_along_axis),
    "tan": Method(FLOATS, off_the_poles, in_f64(np.tan), 4, 100),
    "tensordot": Method(
        NUMBERS, tensordot_arguments, in_f64(lambda a, b, own, other: np.tensordot(a, b, (own.axis, other.axis))), 8, 50
    ),
    "tile": Method(ELEMENTS, lambda d: [d.tensor(), d.count(3, d.between(0, 3))], np.tile),
    "top_k": Method(
        NUMBERS, lambda d: [x := d.tensor(d.long_shape()), d.count(d.pick(1, 3, 9)), Host(d.axis(x.ndim))], top_k
    ),
    "trace": Method(
        NUMBERS,
        lambda d: [d.plain(d.shape(2)), Host(int(d.between(-2, 2)))],
        in_f64(lambda x, at: np.linalg.trace(x, offset=at)),
        2,
        4,
    ),
    "trunc": unary(np.trunc, 0),
    "unique": Method(ELEMENTS, one, np.unique),
    "unique_all": Method(ELEMENTS, one, unique_all),
    "unique_counts": Method(ELEMENTS, one, lambda x: unique_all(x)[::3]),
    "unique_inverse": Method(ELEMENTS, one, lambda x: unique_all(x)[::2]),
    "unstack": Method(
        ELEMENTS, lambda d: [x := d.tensor(d.shape(sizes=(2, 2, 2, 2, 0, 3))), Host(d.axis(x.ndim))], unstack
    ),
    "var": reduction(np.var),
    "var_with": reduction(np.var, with_correction, ddof=1),
    "vecdot": Method(
        NUMBERS,
        lambda d: vector_arguments(d, d.pick(0, 1, 4)),
        in_f64(lambda a, b, at: np.vecdot(a, b, axis=at)),
        2,
        20,
    ),
    "vector_norm": reduction(
        vector_norm, lambda d: [*over(d), Host(d.pick(0.0, 1.0, 2.0, 3.0, 0.5, np.inf, -np.inf))], ord=1
    ),
}

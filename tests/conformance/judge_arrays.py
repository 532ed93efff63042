#!/usr/bin/env python3
"""Judge `.npy`, `.npz` and safetensors files against NumPy and the safetensors package.

Python writes each array in each format, onnxdsl converts the file to each format, and Python
must find the same type, shape and bits in the result.
"""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy
from programs import program

NUMBERS = ("b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16")
BEYOND_NUMPY = ("bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu")
SHAPES = ((), (5,), (0, 3), (2, 3, 4))
NUMPY_FORMATS = ("npy", "npz", "deflated")
TEXTS = ("", "a", "naïve", "🦀 crab", "in\0side")


def cases() -> Iterator[tuple[np.ndarray, tuple[str, ...]]]:
    """Each array, with the formats that can hold it."""
    random = np.random.default_rng(1)
    for code, shape, byte_order in itertools.product((*NUMBERS, "U8", "S12"), SHAPES, "<>"):
        dtype, count = np.dtype(byte_order + code), int(np.prod(shape))
        if dtype.kind in "US":
            texts = [TEXTS[i] for i in random.integers(len(TEXTS), size=count)]
            flat = np.array([text.encode() for text in texts] if dtype.kind == "S" else texts, dtype)
        else:
            flat = random.integers(2 if code == "b1" else 256, size=count * dtype.itemsize, dtype=np.uint8).view(dtype)
        plain = code in NUMBERS and code != "c16"
        for array in (flat.reshape(shape), flat.reshape(shape, order="F")):
            yield array, (*NUMPY_FORMATS, "safetensors") if plain else NUMPY_FORMATS
    for name in BEYOND_NUMPY:
        yield np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, name)), ("safetensors",)


def canonical(array: np.ndarray) -> np.ndarray:
    """Little-endian and row-major, with strings as narrow as they can be."""
    if array.dtype.kind in "US":
        texts = [text.decode() if isinstance(text, bytes) else str(text) for text in array.flat]
        return np.array(texts, str).reshape(array.shape)
    swapped = array.byteswap().view(array.dtype.newbyteorder()) if array.dtype.byteorder == ">" else array
    return swapped.copy(order="C")


def save(array: np.ndarray, kind: str, path: Path) -> None:
    with path.open("wb") as file:
        if kind == "npy":
            np.save(file, array)
        elif kind == "safetensors":
            file.write(safetensors.numpy.save({"x": canonical(array)}, metadata={"format": "np"}))
        else:
            (np.savez if kind == "npz" else np.savez_compressed)(file, x=array)


def holds(path: Path, kind: str, array: np.ndarray) -> bool:
    expected = canonical(array)
    if kind == "safetensors":
        # Compared as the package parses them, since it gives NumPy arrays for only some types.
        ours, theirs = map(safetensors.deserialize, (path.read_bytes(), safetensors.numpy.save({"x": expected})))
        return bool(ours == theirs)
    found = np.load(path) if kind == "npy" else np.load(path)["x"]
    return (found.dtype, found.shape, found.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


def main() -> None:
    conversions = [
        (f"{number}-{source}.{target}", array, source, target)
        for number, (array, formats) in enumerate(cases())
        for source, target in itertools.product(formats, formats)
    ]
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        for name, array, source, _ in conversions:
            save(array, source, Path(theirs, f"{name}.{source}"))
        subprocess.run([program("copy_arrays"), theirs, ours], check=True)
        wrong = [
            f"{array.dtype.str}{array.shape} from {source} to {target}"
            for name, array, source, target in conversions
            if not holds(Path(ours, name), target, array)
        ]
    print(*wrong, f"arrays: {len(conversions) - len(wrong)} of {len(conversions)} conversions agree", sep="\n")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Judge the methods with NumPy's names against NumPy: eagerly, in the evaluator and in onnxruntime.

Each method gets seeded arguments of its element types, with ties, NaN, infinities, empty tensors, negative
axes and mistakes. A case is exported with fixed sizes and constant parameters, or with symbolic sizes and
parameters that are inputs. Where NumPy raises an error, all three must fail too. onnxruntime runs with its
optimisation on and off. `method_cases.py` gives the rounding error that each method may have.

Usage: judge_methods.py [--seed N] [--count CASES_FOR_EACH_METHOD] [METHOD..]
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from method_cases import METHODS, Axes, Draw, Host, Method
from programs import program

LEVELS = (ort.GraphOptimizationLevel.ORT_DISABLE_ALL, ort.GraphOptimizationLevel.ORT_ENABLE_ALL)
OPSETS = (21, 21, 21, 13, 18, 28)
# The operators that these need came after opset 13.
NEEDS_OPSET_18 = ("bincount", "fft", "ifft", "irfft", "rfft")
Outcome = list[np.ndarray] | str


@dataclass
class Case:
    path: Path
    name: str
    arguments: list[Any]
    line: str

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"a{at}": stored(argument) for at, argument in enumerate(self.arguments)}


def stored(argument: Any) -> np.ndarray:
    return np.asarray(argument.code() if isinstance(argument, Axes) else getattr(argument, "value", argument))


def declared(argument: Any, at: int, is_symbolic: bool, draw: Draw) -> str:
    if isinstance(argument, Host | Axes) or at > 0 and draw.chance(0.3 if is_symbolic else 0.8):
        return "-"
    # One name means one size, and a size may also have no name.
    sizes = [
        draw.pick(f"n{size}", f"n{at}_{axis}", "_") if is_symbolic else size
        for axis, size in enumerate(np.shape(argument))
    ]
    return f"[{','.join(map(str, sizes))}]"


def drawn(name: str, number: int, seed: int, folder: str) -> Case:
    rng, method = np.random.default_rng([seed, number, *name.encode()]), METHODS[name]
    draw = Draw(rng, method.types[rng.integers(len(method.types))])
    arguments, opset = method.draw(draw), draw.pick(*OPSETS)
    opset = max(opset, 21 if draw.dtype == "str" else 18 if name.startswith(NEEDS_OPSET_18) else 13)
    shapes = [declared(argument, at, number % 2 == 1, draw) for at, argument in enumerate(arguments)]
    if name == "roll" and shapes[1] != "-":
        shapes[1] = declared(arguments[1], 0, False, draw)
    path = Path(folder, f"{name}-{number}")
    case = Case(path, name, arguments, " ".join([str(path), name, draw.dtype, str(opset), *shapes]))
    np.savez(f"{path}.npz", allow_pickle=False, **case.arrays())
    return case


def in_numpy(case: Case) -> Outcome:
    try:
        result = METHODS[case.name].numpy(*(getattr(argument, "value", argument) for argument in case.arguments))
    except (ValueError, IndexError, ZeroDivisionError) as error:
        return str(error)
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else [result])]


def in_rust(case: Case, stage: str) -> Outcome:
    error = Path(f"{case.path}.{stage}.txt")
    if error.exists():
        return error.read_text()
    with np.load(f"{case.path}.{stage}.npz") as results:
        return [results[name] for name in sorted(results)]


def in_onnxruntime(case: Case) -> Iterator[Outcome]:
    path = Path(f"{case.path}.onnx")
    if not path.exists():
        return
    onnx.checker.check_model(path, full_check=True)
    for level in LEVELS:
        options = ort.SessionOptions()
        options.graph_optimization_level, options.log_severity_level, options.intra_op_num_threads = level, 4, 1
        try:
            session = ort.InferenceSession(path, options)
            yield session.run(None, {input.name: case.arrays()[input.name] for input in session.get_inputs()})
        except Exception as error:
            yield str(error)


def compare(got: Outcome, want: Outcome, method: Method, scale: float) -> None:
    if isinstance(got, str) or isinstance(want, str):
        assert isinstance(got, str) and isinstance(want, str), f"gives {got!r}, but NumPy {want!r}"
        return
    for ours, theirs in zip(got, want, strict=True):
        assert ours.shape == theirs.shape, f"has the shape {ours.shape}, but NumPy {theirs.shape}"
        assert ours.dtype == theirs.dtype or theirs.dtype.kind == "U", f"is {ours.dtype}, but NumPy {theirs.dtype}"
        if theirs.dtype.kind != "f" or not method.own_error:
            np.testing.assert_array_equal(ours, theirs)
            continue
        info = np.finfo(theirs.dtype)
        # Sums of 16-bit floats are taken in `f32`.
        shared = method.shared_error * scale * min(float(info.eps), float(np.finfo(np.float32).eps))
        allowed = float(info.eps) * method.own_error
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), allowed, shared + float(info.tiny))


def judge(case: Case) -> bool:
    """Says whether the case is a mistake."""
    want, first = in_numpy(case), np.abs(stored(case.arguments[0]).astype(float)) if "str" not in case.line else 0
    scale = max(1.0, np.max(first, initial=0, where=np.isfinite(first)))
    outcomes = [(stage, in_rust(case, stage)) for stage in ("eager", "evaluator")]
    for stage, got in outcomes + [("onnxruntime", got) for got in in_onnxruntime(case)]:
        try:
            compare(got, want, METHODS[case.name], scale)
        except AssertionError as error:
            raise AssertionError(f"{stage}: {error}") from None
    return isinstance(want, str)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("methods", nargs="*", default=METHODS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    passed = mistakes = 0
    with tempfile.TemporaryDirectory() as folder:
        cases = [drawn(name, at, options.seed, folder) for name in options.methods for at in range(options.count)]
        subprocess.run([program("method_cases")], input="\n".join(case.line for case in cases), text=True, check=True)
        for case in cases:
            try:
                mistakes += judge(case)
                passed += 1
            except Exception as error:
                shapes = [
                    stored(it).tolist() if stored(it).size < 7 and at else stored(it).shape
                    for at, it in enumerate(case.arguments)
                ]
                print(f"{case.line.removeprefix(folder)[1:]} on {shapes}: {' '.join(str(error).split())[:400]}")
    print(f"methods: {passed}/{len(cases)} cases of {len(options.methods)} methods agree; {mistakes} are mistakes")
    return 0 if passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())

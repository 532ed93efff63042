"""Run one-node models through `onnxdsl run` and through an oracle, and compare the results.

A check is a list of generators, each of which draws one `Case` from a seeded random source:

    def relu(rng: Rng) -> Case:
        return Case("Relu", [rng.normal(size=3).astype(np.float32)])

    sys.exit(judge("activations", [relu], cases_each=50))
"""

import subprocess
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from programs import program

Rng = np.random.Generator
Arrays = list[np.ndarray]


# Shares of a result's largest element, since a sum rounds at the size of its terms.
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-13}


def session(model: onnx.ModelProto) -> ort.InferenceSession:
    """On one thread, and with no rewrites of onnxruntime's own."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return ort.InferenceSession(model.SerializeToString(), options)


def onnxruntime(case: "Case") -> Arrays:
    return list(session(case.model()).run(None, case.feeds()))


def reference(case: "Case") -> Arrays:
    outputs = ReferenceEvaluator(case.model()).run(None, case.feeds())
    # Everything else holds strings as objects.
    return [y.astype(object) if y.dtype.kind == "U" else y for y in outputs]


@dataclass
class Case:
    """One node and its inputs, of which `None` is an omitted one."""

    op: str
    inputs: Sequence[np.ndarray | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    opset: int = 22
    """The version of `domain`."""
    domain: str = ""
    oracle: Callable[["Case"], Arrays] = onnxruntime
    """A generator that picks another says where onnxruntime departs from the specification."""
    tolerance: float | None = None
    """In place of the type's own. For integers it is absolute, and they must otherwise be equal."""

    def feeds(self) -> dict[str, np.ndarray]:
        return {f"x{k}": array for k, array in enumerate(self.inputs) if array is not None}

    def model(self) -> onnx.ModelProto:
        inputs = ["" if array is None else f"x{k}" for k, array in enumerate(self.inputs)]
        outputs = [f"y{k}" for k in range(self.outputs)]
        node = helper.make_node(self.op, inputs, outputs, domain=self.domain, **self.attributes)
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feeds().items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        opsets = [helper.make_opsetid(*pair) for pair in {"": 22, self.domain: self.opset}.items()]
        graph = helper.make_graph([node], self.op, declared, results)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def input_files(self) -> list[bytes]:
        return [numpy_helper.from_array(x).SerializeToString() for x in self.feeds().values()]

    def read_output(self, file: bytes) -> np.ndarray:
        return numpy_helper.to_array(onnx.load_tensor_from_string(file))

    def __str__(self) -> str:
        def show(x: np.ndarray | None) -> str:
            if x is None:
                return "_"
            return f"{x.dtype}{list(x.shape)}" + (f" {x.ravel().tolist()}" if x.size <= 4 else "")

        return f"{self.op}-{self.opset} {self.attributes} ({', '.join(map(show, self.inputs))})"


def onnxdsl(case: Case) -> Arrays:
    with tempfile.TemporaryDirectory() as name:
        model, inputs, outputs = (Path(name, part) for part in ("model.onnx", "in", "out"))
        onnx.save(case.model(), model)
        inputs.mkdir()
        for k, file in enumerate(case.input_files()):
            (inputs / f"input_{k}.pb").write_bytes(file)
        call = [program("onnxdsl"), "run", str(model), "--inputs", str(inputs), "--outputs", str(outputs)]
        done = subprocess.run(call, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
        paths = (outputs / f"output_{k}.pb" for k in range(case.outputs))
        return [case.read_output(path.read_bytes()) for path in paths]


def compare(case: Case) -> None:
    """Raises if the two sides differ, or if either refuses the case."""
    assert_same(case, onnxdsl(case), case.oracle(case))


def assert_same(case: Case, results: Arrays, expected: Arrays) -> None:
    for got, want in zip(results, expected, strict=True):
        assert got.shape == want.shape, f"shape {got.shape}, expected {want.shape}"
        assert got.dtype == want.dtype, f"type {got.dtype}, expected {want.dtype}"
        if want.dtype.kind == "f":
            tolerance = TOLERANCES[want.dtype.name] if case.tolerance is None else case.tolerance
            largest = np.abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got, want, 0, tolerance * float(largest))
        elif case.tolerance:
            np.testing.assert_allclose(got.astype(float), want, 0, case.tolerance)
        else:
            np.testing.assert_array_equal(got, want)


def judge(
    title: str, generators: Sequence[Callable[[Rng], Case]], cases_each: int, compare: Callable[[Case], None] = compare
) -> int:
    """Prints each failure and a score, and gives the exit status."""
    score: Counter[str] = Counter()
    for generate in generators:
        for number in range(cases_each):
            case = generate(np.random.default_rng([zlib.crc32(generate.__name__.encode()), number]))
            try:
                compare(case)
                score[f"agree with {case.oracle.__name__}"] += 1
            except Exception as error:
                reason = " ".join(str(error).split())[:240]
                print(f"{generate.__name__} {number}: {case}\n    {case.oracle.__name__}: {reason}")
                score["fail"] += 1
    print(f"{title}:", ", ".join(f"{count} {verdict}" for verdict, count in sorted(score.items())))
    return 1 if score["fail"] or not score else 0

"""Quantises a model with the command, and holds its report to what onnxruntime computes."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from cuts import output_of
from judge_conversion import complaint
from onnx import numpy_helper


def write_samples(folder: Path, samples: list[dict]) -> Path:
    for number, feeds in enumerate(samples):
        (data := folder / f"test_data_set_{number}").mkdir(parents=True)
        for position, (name, array) in enumerate(feeds.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), data / f"input_{position}.pb")
    return folder


def optimized_session(path: Path) -> ort.InferenceSession:
    """On one thread, and with the fusions that users get."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return ort.InferenceSession(path, options)


def error_of(found: np.ndarray, wanted: np.ndarray) -> float:
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), f"{found.dtype}{found.shape}, not {wanted.shape}"
    if np.array_equal(found, wanted, equal_nan=wanted.dtype.kind == "f"):
        return 0
    found, wanted = found.astype(float), wanted.astype(float)
    is_finite = np.isfinite(wanted)
    assert np.array_equal(found[~is_finite], wanted[~is_finite], equal_nan=True), "a NaN or an infinity is gone"
    assert np.isfinite(found[is_finite]).all(), "an output is not finite"
    return float(np.linalg.norm(found[is_finite] - wanted[is_finite]) / np.linalg.norm(wanted[is_finite]))


def worst_error(model: ort.InferenceSession, original: ort.InferenceSession, samples: list[dict]) -> float:
    pairs = (zip(model.run(None, feeds), original.run(None, feeds), strict=True) for feeds in samples)
    return max(error_of(found, wanted) for outputs in pairs for found, wanted in outputs)


def quantized(program: str, source: Path, out: Path, *flags: object) -> dict:
    """The report. The new model must be as valid as the old one, and have its inputs and outputs."""
    report = json.loads(output_of(program, "quantize", source, *flags, "--json", "--out", out).stdout)
    assert (why := complaint(out)) is None or complaint(source), why
    assert report["bytes_after"] == out.stat().st_size, "the report has another size"

    def ports(path: Path) -> list:
        graph = onnx.load(path, load_external_data=False).graph
        stored = {tensor.name for tensor in graph.initializer}
        listed = [port for port in graph.input if port.name not in stored] + list(graph.output)
        return [(port.name, port.type.tensor_type.elem_type) for port in listed]

    assert ports(out) == ports(source), "the inputs or outputs changed"
    return report


def check_report(report: dict, error: float, slack: float = 1e-3) -> None:
    """Other kernels round otherwise, and onnxruntime computes f16 as f32 where it can."""
    assert error <= 2 * report["error"] + slack, f"the error is {error:.2g}, but {report['error']:.2g} was reported"

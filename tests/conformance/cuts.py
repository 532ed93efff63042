"""Cuts a model with the command, and holds both halves to what onnxruntime computes in the whole."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
from differential import session
from judge_conversion import complaint


def output_of(program: str, *arguments: object) -> subprocess.CompletedProcess:
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def command(program: str, *arguments: object) -> str:
    done = output_of(program, *arguments)
    return done.stdout + done.stderr


def run(model: onnx.ModelProto, feeds: dict) -> list:
    """Gives the model those of `feeds` that it takes."""
    runner = session(model)
    return runner.run(None, {port.name: feeds[port.name] for port in runner.get_inputs()})


def values_of(model: onnx.ModelProto) -> list[str]:
    return [name for node in model.graph.node if node.op_type != "Constant" for name in node.output if name]


def probe(model: onnx.ModelProto, feeds: dict, names: list[str]) -> dict:
    """The values in the whole model, without those that are not the same in every run."""
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    del probed.graph.output[:]
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    runner = session(probed)
    first, second = runner.run(None, feeds), runner.run(None, feeds)
    return {name: a for name, a, b in zip(names, first, second) if are_equal(a, b)}


def are_equal(a, b, share: float = 0) -> bool:
    """Floats may differ by `share` of the largest."""
    if isinstance(a, np.ndarray) and a.dtype.kind == "f":
        room = share * float(np.abs(b[np.isfinite(b)]).max(initial=0))
        return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=room, equal_nan=True)
    return np.array_equal(a, b)


def written(program: str, source: Path, out: Path, *flags: str) -> onnx.ModelProto:
    """ONNX's checker wants a rank for each input and output, so the command must warn of a missing one."""
    if "unknown rank" not in command(program, "edit", source, *flags, "--out", out):
        assert (why := complaint(out)) is None or complaint(source), why
    return onnx.load(out)


def check_cut(program: str, source: Path, feeds: dict, name: str, middle, expected: list, out: Path) -> None:
    # onnxruntime computes float16 as float, and rounds only where a value leaves the model, as it does at a cut.
    is_half = any(weight.data_type == onnx.TensorProto.FLOAT16 for weight in onnx.load(source).graph.initializer)
    share = 1e-2 if is_half else 0
    (found,) = run(written(program, source, out, f"--output={name}"), feeds)
    assert are_equal(found, middle, share), f"the front half differs at {name}"
    # It cannot be fed a sequence of maps.
    if isinstance(middle, np.ndarray):
        back = written(program, source, out, *(f"--input={it}" for it in [name, *feeds]))
        for found, wanted in zip(run(back, feeds | {name: middle}), expected, strict=True):
            assert are_equal(found, wanted, share), f"the back half differs from {name} on"

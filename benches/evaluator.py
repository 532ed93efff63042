"""The models that the evaluator is timed on, and how it is timed beside onnxruntime."""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import quantizers
from huggingface_hub import hf_hub_download
from onnx import numpy_helper
from timing import EXAMPLES, best_seconds, session_of, with_peak_memory

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The two runtimes take turns, so that a slow minute of the machine hits both.
TURNS = 3
Arrays = dict[str, Any]


@dataclass
class Case:
    name: str
    model: Path
    inputs: Arrays
    aim: float


@dataclass
class Times:
    """Each is the best of its turns."""

    ours: dict[int, float]
    theirs: float
    peak_bytes: int


def measure(model: Path, inputs: Arrays, threads: tuple[int, ...] = (1,)) -> Times:
    session = session_of(model)
    times = Times(dict.fromkeys(threads, np.inf), np.inf, 0)
    with tempfile.TemporaryDirectory() as folder:
        for position, port in enumerate(session.get_inputs()):
            onnx.save_tensor(numpy_helper.from_array(inputs[port.name]), Path(folder, f"input_{position}.pb"))
        for _ in range(TURNS):
            times.theirs = min(times.theirs, best_seconds(partial(session.run, None, inputs)))
            for count in threads:
                printed, peak = with_peak_memory(EXAMPLES / "workloads", "run", model, folder, count)
                times.ours[count] = min(times.ours[count], float(printed))
                times.peak_bytes = max(times.peak_bytes, peak)
    return times


def tokens() -> Arrays:
    return quantizers.inputs_of(np.random.default_rng(0).integers(1000, 30_000, 128).tolist())


def image() -> Arrays:
    return {"image": np.random.default_rng(0).integers(0, 256, (1, 224, 224, 3), np.uint8)}


def decoder_inputs(new: int, cached: int, dtype: type) -> Arrays:
    rng = np.random.default_rng(0)
    caches = [f"past_key_values.{layer}.{part}" for layer in range(30) for part in ("key", "value")]
    return {
        "input_ids": rng.integers(1000, 30_000, (1, new)),
        "attention_mask": np.ones((1, cached + new), np.int64),
        "position_ids": np.arange(cached, cached + new)[None],
    } | {name: rng.normal(size=(1, 3, cached, 64)).astype(dtype) for name in caches}


def smollm2(command: Path, folder: Path) -> Iterator[Case]:
    hf_hub_download(SMOLLM2, "config.json")
    export = [EXAMPLES / "smollm2", "--weights", hf_hub_download(SMOLLM2, "model.safetensors")]
    quantize = [command, "quantize", folder / "smollm2-f32.onnx", "--to"]
    forms = [("f32", export, 1), ("f16", [*export, "--f16"], 1.2)]
    for form, write, aim in [*forms, *((form, [*quantize, form], 2) for form in ("int8", "int4"))]:
        subprocess.check_output([*map(str, write), "--out", model := folder / f"smollm2-{form}.onnx"])
        dtype = np.float16 if form == "f16" else np.float32
        yield Case(f"SmolLM2, `{form}`, a prompt of 64 tokens", model, decoder_inputs(64, 0, dtype), aim)
        yield Case(f"SmolLM2, `{form}`, one token after 64", model, decoder_inputs(1, 64, dtype), aim)


def narrow_minilms(command: Path, source: Path, folder: Path) -> Iterator[Case]:
    logging.disable(logging.WARNING)
    (folder := folder / "minilm").mkdir()
    tools = dict([*quantizers.ours(command, source, folder), *quantizers.theirs(source)])
    forms = [
        ("our `f16`", "`--to f16`", 1.2),
        ("onnxruntime's `f16`", "onnxruntime, float16", 1.2),
        ("our `int8`", "`--to int8`", 2),
        ("onnxruntime's dynamic `int8`", "onnxruntime, dynamic", 2),
        ("our `int8-static`", "`--to int8-static --samples samples`", 2),
        ("onnxruntime's static `int8`", "onnxruntime, static", 2),
        ("our `int4`", "`--to int4`", 2),
        ("MatMulNBits", "onnxruntime, 4 bits in blocks of 32, with embeddings", 2),
    ]
    for number, (form, tool, aim) in enumerate(forms):
        tools[tool](model := folder / f"{number}.onnx")
        yield Case(f"MiniLM, {form}", model, tokens(), aim)


def other_models() -> Iterator[Case]:
    """Those of the check `real-models` that have no row of their own."""
    sys.path.append(os.path.abspath("tests/conformance"))
    from real_models import samples  # type: ignore[import-not-found]

    others = (sample for sample in samples() if not sample.name.startswith("minilm"))
    return (Case(sample.name, sample.path(), sample.feeds, 3) for sample in others)

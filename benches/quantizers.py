"""Quantise Xenova's MiniLM with onnxdsl and with onnxruntime's tools, and measure each result in onnxruntime.

The error is that of the worst of eight sentences, none of which is among the eight samples.
"""

import logging
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import numpy_helper
from timing import best_seconds, session_of

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SAMPLES = (
    "the museum opens late on friday , and the garden stays closed .",
    "what time does the next bus leave for the airport ?",
    "heavy snow fell in the mountains during the night .",
    "please send me the report before the end of the week .",
    "the old bridge was built from stone and wood .",
    "he bought a small boat and learned to sail it .",
    "turn the oven off and let the bread cool .",
    "our team lost the final game by two points .",
)
UNSEEN = (
    "where can i find a quiet place to read ?",
    "the company plans to open three new stores next year .",
    "a cat was sleeping on the warm roof of the car .",
    "doctors say that walking every day is good for the heart .",
    "the screen went black after the last update .",
    "they sang until the sun came up over the lake .",
    "the court will hear the case in october .",
    "my brother forgot his keys again .",
)
FLAGS = (
    "--to f16",
    "--to int8",
    "--to int8 --samples samples --max-error 0.05",
    "--to int8-static --samples samples",
    "--to int4",
    "--to int4 --samples samples",
    "--to int4 --samples samples --max-error 0.1",
)
Arrays = dict[str, Any]
Write = Callable[[Path], object]


def inputs_of(ids: list[int]) -> Arrays:
    row = np.array([ids])
    return {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}


def encoded(sentences: tuple[str, ...]) -> list[Arrays]:
    vocabulary = Path(hf_hub_download(REPOSITORY, "vocab.txt")).read_text().splitlines()
    return [inputs_of([vocabulary.index(word) for word in f"[CLS] {line} [SEP]".split()]) for line in sentences]


def ours(command: Path, source: Path, folder: Path) -> Iterator[tuple[str, Write]]:
    for number, inputs in enumerate(encoded(SAMPLES)):
        (data := folder / f"samples/test_data_set_{number}").mkdir(parents=True)
        for position, (name, array) in enumerate(inputs.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), data / f"input_{position}.pb")

    def write(flags: str, out: Path) -> None:
        subprocess.check_output([command, "quantize", source, *flags.split(), "--out", out], cwd=folder)

    return ((f"`{flags}`", partial(write, flags)) for flags in FLAGS)


def theirs(source: Path) -> Iterator[tuple[str, Write]]:
    # These need packages that only this benchmark installs.
    from onnxruntime import quantization  # type: ignore[import-untyped]
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer  # type: ignore[import-untyped]
    from onnxruntime.transformers import float16  # type: ignore[import-untyped]

    class Reader:
        batches = iter(encoded(SAMPLES))

        def get_next(self) -> Arrays | None:
            return next(self.batches, None)

    def to_halves(out: Path) -> None:
        onnx.save(float16.convert_float_to_float16(onnx.load(source), keep_io_types=True), out)

    def to_four_bits(out: Path) -> None:
        newer = onnx.version_converter.convert_version(onnx.load(source), 21)
        tool = MatMulNBitsQuantizer(newer, block_size=32, op_types_to_quantize=("MatMul", "Gather"))
        tool.process()
        onnx.save(tool.model.model, out)

    dynamic = partial(quantization.quantize_dynamic, source)
    yield "onnxruntime, float16", to_halves
    yield "onnxruntime, dynamic", dynamic
    yield "onnxruntime, dynamic, per channel", partial(dynamic, per_channel=True)
    yield "onnxruntime, static", lambda out: quantization.quantize_static(source, out, Reader())
    yield "onnxruntime, 4 bits in blocks of 32, with embeddings", to_four_bits


def print_table(command: Path, folder: Path) -> None:
    logging.disable(logging.WARNING)
    source, out, unseen = Path(hf_hub_download(REPOSITORY, "onnx/model.onnx")), folder / "small.onnx", encoded(UNSEEN)
    original, long = session_of(source), inputs_of(list(range(2000, 2128)))
    print("| Made with | Size, MB | Error | Time of a run | Seconds to make |\n|---|---|---|---|---|")
    print(f"| The original | {source.stat().st_size / 1e6:.1f} | 0 | 1 | |")
    for name, write in [*ours(command, source, folder), *theirs(source)]:
        start = time.perf_counter()
        write(out)
        seconds, sessions = time.perf_counter() - start, (session_of(out), original)
        pairs = ([session.run(None, inputs)[0] for session in sessions] for inputs in unseen)
        error = max(np.linalg.norm(found - wanted) / np.linalg.norm(wanted) for found, wanted in pairs)
        own, whole = (best_seconds(partial(session.run, None, long)) for session in sessions)
        print(f"| {name} | {out.stat().st_size / 1e6:.1f} | {error:.2g} | {own / whole:.2f} | {seconds:.1f} |")

"""Quantises models from other tools, and the examples ResNet-18 and SmolLM2, with onnxruntime as the judge.

Each goes to f16 and int8 with its inputs as the sample. Its outputs must be finite, and have at most twice the reported
error plus 0.001, unless the model is chaotic. The time is over the original's, and is measured as in
judge_real_edits.py. An int8 model may take 1.2 times as long.

Usage: judge_real_quantizing.py [NAME..]
"""

import logging
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from judge_examples import checkpoint, reference
from judge_real_edits import score_rows, time_ratio
from programs import RELEASE, program
from quantizing import check_report, optimized_session, quantized, worst_error, write_samples
from real_models import Sample, samples


def example(name: str) -> Callable[[Path], object]:
    def write(out: Path) -> None:
        if name == "smollm2":
            hf_hub_download(reference(name)["source"]["model"], "config.json")
        subprocess.check_call([program(name, RELEASE), "--weights", checkpoint(name), "--out", out])

    return write


def examples() -> Iterator[Sample]:
    image = np.random.default_rng(0).integers(0, 256, (1, 224, 224, 3), np.uint8)
    yield Sample("resnet18", example("resnet18"), {"image": image})
    ids = np.array([[504, 1296, 3003, 4683, 359, 2382, 28, 4461, 28, 284]])
    text = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(ids.size)[None]}
    caches = [f"past_key_values.{layer}.{part}" for layer in range(30) for part in ("key", "value")]
    yield Sample("smollm2", example("smollm2"), text | dict.fromkeys(caches, np.zeros((1, 3, 0, 64), "f4")))


def judge(sample: Sample, precision: str, folder: Path) -> str:
    out, flags = folder / "out.onnx", ["--to", precision, "--samples", write_samples(folder, [sample.feeds])]
    report = quantized(program("onnxdsl", RELEASE), sample.path(), out, *flags)
    small, ratio = optimized_session(out), time_ratio(out, sample)
    assert all(np.isfinite(output).all() for output in small.run(None, sample.feeds)), "an output is not finite"
    error = worst_error(small, optimized_session(sample.path()), [sample.feeds])
    if sample.tolerance:
        check_report(report, error)
    assert precision != "int8" or ratio <= 1.2, f"it takes {ratio:.2f} of the time"
    return f"{report['bytes_after'] / report['bytes_before']:.2f} | {report['error']:.2g} | {error:.2g} | {ratio:.2f}"


def main(names: list[str]) -> int:
    logging.disable(logging.WARNING)
    chosen = [sample for sample in [*samples(), *examples()] if sample.name in names or not names]
    print("| Model | To | Size | Reported error | Error | Time |\n|---|---|---|---|---|---|")
    return score_rows(
        "real models that were quantised",
        {f"{it.name} | {precision}": partial(judge, it, precision) for it in chosen for precision in ("f16", "int8")},
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Judge what judge_models.py leaves out: the quickstart, the wrapped model, the decoder, and eager calls.

Usage: judge_examples.py     (in the workspace's root)
"""

import json
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from huggingface_hub import hf_hub_download
from programs import RELEASE, program
from tally import tally


def reference(name: str) -> Any:
    return json.loads((Path(__file__).parent / f"references/{name}.json").read_text())


def session(path: Path) -> ort.InferenceSession:
    onnx.checker.check_model(path, full_check=True)
    return ort.InferenceSession(path)


def eager_result(example: str, weights: str, out: Path) -> np.ndarray:
    """Exports the example, and gives what its script returned eagerly for its sample."""
    options = ["--verify", "--weights", weights, "--out", str(out)]
    return np.array(json.loads(subprocess.check_output([program(example, RELEASE), *options])))


def checkpoint(name: str) -> str:
    return str(hf_hub_download(reference(name)["source"]["model"], "model.safetensors"))


def quickstart(path: Path) -> None:
    subprocess.run([program("quickstart")], cwd=path.parent, check=True, stdout=subprocess.DEVNULL)
    readings = np.array([[1, 4, 2, 2.5]], np.float32)
    (rise,) = session(path.with_name("quickstart.onnx")).run(None, {"readings": readings})
    np.testing.assert_array_equal(rise, np.diff(readings).clip(0))


def sentence_embedding(path: Path) -> None:
    wanted = reference("minilm")
    eager = eager_result("sentence_embedding", hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    np.testing.assert_allclose(eager, wanted["embeddings"][0], rtol=0, atol=1e-5)
    inputs = {name: np.array(wanted[name]) for name in ("input_ids", "attention_mask", "token_type_ids")}
    np.testing.assert_allclose(session(path).run(None, inputs)[0], wanted["embeddings"], rtol=0, atol=1e-5)


def minilm(path: Path) -> None:
    eager = eager_result("minilm", checkpoint("minilm"), path)
    np.testing.assert_allclose(eager, reference("minilm")["embeddings"][0], rtol=0, atol=1e-5)
    assert len(onnx.load(path).graph.node) <= 200


def distilgpt2(path: Path) -> None:
    eager = eager_result("distilgpt2", checkpoint("distilgpt2"), path)
    np.testing.assert_array_equal(eager, reference("distilgpt2")["cases"][0]["greedy_ids"])
    graph = onnx.load(path).graph
    assert [node.op_type for node in graph.node].count("Loop") == 1
    assert sum(50257 in stored.dims for stored in graph.initializer) == 1, "the tied table is stored once"


def resnet18(path: Path) -> None:
    eager = eager_result("resnet18", checkpoint("resnet18"), path)
    np.testing.assert_allclose(eager, reference("resnet18")["logits"], rtol=0, atol=1e-3)


def assert_decodes(path: Path, cache_type: type, tolerance: float) -> None:
    """The prompt stands behind two tokens of padding, and later steps have only the cache."""
    wanted, decoder = reference("smollm2"), session(path)
    cache_names = [port.name for port in decoder.get_inputs()[3:]]
    cache = [np.empty((1, 3, 0, 64), cache_type)] * len(cache_names)
    tokens, seen = [7, 7, *wanted["input_ids"]], 0
    for _ in wanted["greedy_ids"]:
        positions = np.arange(len(tokens))[None] - 2
        inputs = {"input_ids": np.array([tokens[seen:]]), "position_ids": positions[:, seen:].clip(0)}
        inputs["attention_mask"] = (positions >= 0).astype(np.int64)
        logits, *cache = decoder.run(None, inputs | dict(zip(cache_names, cache, strict=True)))
        if seen == 0:
            np.testing.assert_allclose(logits[0, -1, wanted["top5_ids"]], wanted["top5_logits"], 0, tolerance)
        tokens, seen = [*tokens, logits[0, -1].argmax()], len(tokens)
    assert tokens[2:] == wanted["input_ids"] + wanted["greedy_ids"]


def smollm2(path: Path) -> None:
    hf_hub_download(reference("smollm2")["source"]["model"], "config.json")
    eager = eager_result("smollm2", checkpoint("smollm2"), path)
    np.testing.assert_array_equal(eager, reference("smollm2")["top5_ids"])
    assert_decodes(path, np.float32, 1e-3)

    # This replaces the pair of files, with a heap of at most 1.5 times the new weights.
    limit = path.with_suffix(".onnx_data").stat().st_size // 2 * 3 // 2
    export = [program("smollm2", RELEASE), "--f16", "--weights", checkpoint("smollm2"), "--out", str(path)]
    subprocess.check_call(export, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
    assert sorted(file.name for file in path.parent.iterdir()) == ["model.onnx", "model.onnx_data"]
    assert_decodes(path, np.float16, 3e-2)


def main() -> int:
    checks = [quickstart, sentence_embedding, minilm, distilgpt2, resnet18, smollm2]
    return tally("examples that hold", checks, lambda folder: folder / "model.onnx")


if __name__ == "__main__":
    sys.exit(main())

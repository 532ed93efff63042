"""Judge the recipes of docs/cookbook.md, in onnxruntime and in `onnxdsl run`.

Each reference is written in NumPy from the definition of the job, and works in float64.

Usage: judge_cookbook.py     (in the workspace's root)
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from huggingface_hub import hf_hub_download
from judge_node_cases import command_runner
from onnx import numpy_helper
from programs import RELEASE, program
from tally import tally

Arrays = dict[str, np.ndarray]


class Saved:
    """A model that an example has written, and the two runtimes that run it."""

    def __init__(self, path: Path) -> None:
        onnx.checker.check_model(path, full_check=True)
        self.path, self.graph, self.session = path, onnx.load(path).graph, ort.InferenceSession(path)

    def in_onnxruntime(self, inputs: Arrays) -> list[np.ndarray]:
        return self.session.run(None, inputs)

    def in_onnxdsl(self, inputs: Arrays) -> list[np.ndarray]:
        with tempfile.TemporaryDirectory() as folder:
            for position, info in enumerate(self.graph.input):
                onnx.save_tensor(numpy_helper.from_array(inputs[info.name]), Path(folder, f"input_{position}.pb"))
            return command_runner(program("onnxdsl", RELEASE))(self.path, Path(folder), self.graph)

    def results(self, inputs: Arrays) -> Iterator[tuple[str, list[np.ndarray]]]:
        yield "onnxruntime", self.in_onnxruntime(inputs)
        yield "onnxdsl run", self.in_onnxdsl(inputs)

    def assert_gives(self, case: str, inputs: Arrays, *expected: tuple[np.ndarray, float]) -> None:
        """Each expected output comes with its absolute tolerance."""
        for runtime, outputs in self.results(inputs):
            for info, got, (want, tolerance) in zip(self.graph.output, outputs, expected, strict=True):
                where = f"{info.name} for {case} in {runtime}"
                assert got.shape == want.shape, f"{where}: shape {got.shape}, expected {want.shape}"
                if tolerance:
                    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, err_msg=where)
                else:
                    np.testing.assert_array_equal(got, want, err_msg=where)

    def assert_refuses(self, inputs: Arrays, message: str) -> None:
        for run in (self.in_onnxruntime, self.in_onnxdsl):
            try:
                run(inputs)
            except Exception as error:
                assert message in str(error), f"{run.__name__} fails without `{message}`: {error}"
            else:
                raise AssertionError(f"{run.__name__} does not fail with `{message}`")


def run_example(name: str, folder: Path, *arguments: Path) -> Saved:
    subprocess.run([program(name), *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return Saved(folder / f"{name}.onnx")


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


SIDE, CELL = 640, 32


def stretched(pixels: np.ndarray, size: int, axis: int) -> np.ndarray:
    """Linear interpolation between the centres of pixels."""
    old = pixels.shape[axis]
    centres = (np.arange(size) + 0.5) * old / size - 0.5
    return np.apply_along_axis(lambda line: np.interp(centres, np.arange(old), line), axis, pixels)


def letterbox(image: np.ndarray) -> tuple[np.ndarray, tuple[int, int, int, int]]:
    """The square, and the left, top, width and height of the image in it."""
    height, width = (max(1, round(size * SIDE / max(image.shape[:2]))) for size in image.shape[:2])
    left, top = (SIDE - width) // 2, (SIDE - height) // 2
    square = np.full((SIDE, SIDE, 3), 114.0)
    square[top : top + height, left : left + width] = stretched(stretched(image, height, 0), width, 1)
    return square / 255, (left, top, width, height)


def colour_predictions(square: np.ndarray) -> np.ndarray:
    rows = []
    for y, x in itertools.product(range(0, SIDE, CELL), repeat=2):
        colour = square[y : y + CELL, x : x + CELL].mean((0, 1))
        rows.append([x + CELL / 2, y + CELL / 2, 3 * CELL, 3 * CELL, *(colour - colour.min())])
    return np.array(rows).T


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def suppress(corners: np.ndarray, scores: np.ndarray) -> list[int]:
    """The anchors that stay for one class. Of two equal scores, the earlier anchor's is the better."""
    kept: list[int] = []
    for anchor in sorted(np.flatnonzero(scores > 0.25), key=lambda anchor: -scores[anchor]):
        if len(kept) < 100 and all(overlap(corners[anchor], corners[other]) <= 0.45 for other in kept):
            kept.append(anchor)
    return kept


def detections(image: np.ndarray, detector) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    square, (left, top, width, height) = letterbox(image)
    centres, extents, scores = np.split(detector(square).T.astype(np.float64), [2, 4], axis=1)
    corners = np.hstack([centres - extents / 2, centres + extents / 2])
    found = [(anchor, kind) for kind, column in enumerate(scores.T) for anchor in suppress(corners, column)]
    anchors, classes = np.array(sorted(found, key=lambda pair: -scores[pair]), np.int64).reshape(-1, 2).T
    boxes = corners[anchors]
    boxes[:, 0::2] = ((boxes[:, 0::2] - left) * image.shape[1] / width).clip(0, image.shape[1])
    boxes[:, 1::2] = ((boxes[:, 1::2] - top) * image.shape[0] / height).clip(0, image.shape[0])
    return boxes, scores[anchors, classes], classes


def blotches(random: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Smooth colours with noise on top, so that no two cells have the same score."""
    colours = stretched(stretched(random.uniform(0, 225, (7, 7, 3)), height, 0), width, 1)
    return (colours + random.uniform(0, 30, colours.shape)).astype(np.uint8)


def crowded_predictions(random: np.random.Generator) -> np.ndarray:
    """YOLOv8's sizes, with many equal scores, some at the threshold, and more boxes than class 0 may keep."""
    boxes = np.vstack([random.uniform(0, SIDE, (2, 8400)), random.uniform(20, 300, (2, 8400))])
    shares = np.array([0.05] + [0.003] * 79)[:, None]
    scores = random.integers(1, 9, (80, 8400)) / 8 * (random.random((80, 8400)) < shares)
    return np.vstack([boxes, scores]).astype(np.float32)


def save_fixed_detector(predictions: np.ndarray, path: Path) -> None:
    model = onnx.parser.parse_model("""
        <ir_version: 7, opset_import: ["" : 12]>
        fixed (float[1, 3, 640, 640] images) => (float[1, 84, 8400] output0) { output0 = Identity (predictions) }
    """)
    model.graph.initializer.append(numpy_helper.from_array(predictions[None], "predictions"))
    onnx.save(model, path)


def detection(folder: Path) -> None:
    random = np.random.default_rng(1)

    def check(model: Saved, image: np.ndarray, detector) -> np.ndarray:
        boxes, scores, classes = detections(image, detector)
        model.assert_gives(str(image.shape), {"image": image}, (boxes, 1e-3), (scores, 1e-5), (classes, 0))
        return classes

    model = run_example("detection", folder)
    for height, width in [(480, 640), (640, 640), (1001, 333), (97, 1500), (23, 31)]:
        assert len(check(model, blotches(random, height, width), colour_predictions)) > 0
    for height, width in [(300, 200), (1, 1), (1, 2000)]:
        assert len(check(model, np.full((height, width, 3), 50, np.uint8), colour_predictions)) == 0

    predictions = crowded_predictions(random)
    save_fixed_detector(predictions, folder / "detector.onnx")
    model = run_example("detection", folder, folder / "detector.onnx")
    for height, width in [(720, 1280), (501, 200)]:
        assert np.sum(check(model, blotches(random, height, width), lambda _: predictions) == 0) == 100


def mel_filters() -> np.ndarray:
    """80 triangles of area 1 up to 8 kHz. Slaney's scale has 15 mels up to 1 kHz, then 27 for each factor of 6.4."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    return np.array([np.interp(np.fft.rfftfreq(400, 1 / 16000), at, [0, 2 / (at[2] - at[0]), 0]) for at in triangles])


def whisper_features(clip: np.ndarray) -> np.ndarray:
    padded, window = np.pad(clip.astype(np.float64), 200, "reflect"), np.sin(np.pi * np.arange(400) / 400) ** 2
    frames = padded[160 * np.arange(len(clip) // 160)[:, None] + np.arange(400)]
    levels = np.log10(np.maximum(mel_filters() @ np.abs(np.fft.rfft(frames * window)).T ** 2, 1e-10))
    return (np.maximum(levels, levels.max(initial=-10) - 8) + 4) / 4


def log_mel(folder: Path) -> None:
    random, model = np.random.default_rng(2), run_example("log_mel", folder)
    seconds = np.arange(16000) / 16000
    cases = {f"{length} samples": random.uniform(-1, 1, (2, length)) for length in (159, 160, 200, 201, 479, 12345)}
    cases["a loud clip, a quiet one and silence"] = random.uniform(-1, 1, (3, 4000)) * [[1], [1e-4], [0]]
    cases["a tone and a sweep"] = np.sin(2 * np.pi * np.array([440 * seconds, 3900 * seconds**2]))
    cases["a second padded to 30"] = np.pad(random.uniform(-1, 1, (1, 16000)), [(0, 0), (0, 29 * 16000)])
    for case, audio in cases.items():
        audio = audio.astype(np.float32)
        model.assert_gives(case, {"audio": audio}, (np.array([whisper_features(clip) for clip in audio]), 1e-4))


def candidates(logits: np.ndarray, temperature: float, top_k: int, top_p: float) -> tuple[list[int], np.ndarray]:
    """The tokens that can be drawn, likeliest first, and their probabilities."""
    tokens = sorted(range(len(logits)), key=lambda token: -logits[token])[:top_k]
    chances = softmax(logits[tokens].astype(np.float64) / temperature)
    count = next((count for count in range(1, len(tokens)) if chances[:count].sum() >= top_p), len(tokens))
    return tokens[:count], chances[:count] / chances[:count].sum()


def drawn(logits: np.ndarray, uniform: float, *settings) -> int:
    tokens, chances = candidates(logits, *settings)
    totals = np.cumsum(chances)
    return tokens[np.searchsorted(totals / totals[-1], uniform)]


def sampling(folder: Path) -> None:
    random, model = np.random.default_rng(3), run_example("sampling", folder)

    def inputs(logits, uniform, temperature, top_k, top_p) -> Arrays:
        floats = {"logits": logits, "uniform": uniform, "temperature": temperature, "top_p": top_p}
        return {name: np.array(value, np.float32) for name, value in floats.items()} | {"top_k": np.array(top_k)}

    def check(logits, uniform, *settings) -> None:
        given = inputs(logits, uniform, *settings)
        tokens = [drawn(row, draw, *settings) for row, draw in zip(given["logits"], given["uniform"])]
        model.assert_gives(f"{logits.shape} and {settings}", given, (np.array(tokens), 0))

    plain = random.normal(0, 2, (40, 50))
    masked = np.where(random.random(plain.shape) < 0.7, -np.inf, plain)
    logits = np.vstack([plain, plain.round(), masked])
    for settings in itertools.product((0.05, 0.7, 3), (1, 7, 50, 1000), (0.01, 0.83, 1)):
        check(logits, random.random(len(logits)), *settings)
    # Equal logits give exact totals, so these draws and this `top_p` fall on the borders.
    for top_p in (0.5, 1):
        check(np.tile([-np.inf, 0, 0, 0, 0, -np.inf], (9, 1)), np.linspace(0, 1, 9), 1, 6, top_p)
    check(random.normal(0, 3, (4, 50257)), random.random(4), 0.8, 40, 0.95)
    check(np.zeros((1, 1)), [0.5], 1, 5, 0.9)
    for settings in [(0, 5, 0.9), (1, 0, 0.9), (1, 5, 0)]:
        model.assert_refuses(inputs(plain, np.zeros(len(plain)), *settings), "the settings must be positive")


MEDIANS, MEANS, DEVIATIONS = [250, 2], [300, 3.5], [200, 2.5]
CITIES, LABELS = ["lyon", "paris", "zürich"], ["early", "on time", "late"]
COEFFICIENTS = [[-1.5, -0.5, 0.25, 0.75, -1], [0.25, 0, 0.5, -0.25, 0], [1.25, 0.5, -0.75, -0.5, 1]]
INTERCEPTS = [-0.5, 1, -0.5]


def classified(numbers: np.ndarray, cities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaled = (np.where(np.isnan(numbers), MEDIANS, numbers) - MEANS) / DEVIATIONS
    one_hot = [[city.lower() == known for known in CITIES] for city in cities]
    scores = np.hstack([scaled, one_hot]) @ np.transpose(COEFFICIENTS) + INTERCEPTS
    return np.array(LABELS, object)[scores.argmax(1)], softmax(scores)


def tabular(folder: Path) -> None:
    random, model = np.random.default_rng(4), run_example("tabular", folder)
    spellings = np.array([*CITIES, "Lyon", "PARIS", "ZÜRICH", "Zurich", " paris", "Atlantis", "東京", ""], object)
    for rows in (1, 2, 300):
        numbers = random.uniform(0, [900, 10], (rows, 2)).astype(np.float32)
        numbers[random.random(numbers.shape) < 0.3] = np.nan
        cities = random.choice(spellings, rows)
        labels, probabilities = classified(numbers, cities)
        model.assert_gives(f"{rows} rows", {"numbers": numbers, "city": cities}, (labels, 0), (probabilities, 1e-6))
    assert set(labels) == set(LABELS)


CUT_AT, MAX_ERROR = "/encoder/layer.2/output/LayerNorm/Add_1_output_0", 0.05


def shrinking(folder: Path) -> None:
    source, path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), folder / "small.onnx"
    call = [program("shrinking", RELEASE), "--verify", "--weights", source, "--out", path]
    subprocess.run(call, check=True, stdout=subprocess.DEVNULL)
    assert path.stat().st_size < source.stat().st_size / 5
    model = Saved(path)
    assert [node.op_type for node in model.graph.node].count("Attention") == 3

    original = onnx.load(source)
    original.graph.output.add(name=CUT_AT)
    session = ort.InferenceSession(original.SerializeToString())
    # These sentences are not among the example's samples. They run as a padded batch, and one by one.
    sentences = json.loads((Path(__file__).parent / "references/minilm.json").read_text())
    batch = {info.name: np.array(sentences[info.name]) for info in model.graph.input}
    lengths = enumerate(batch["attention_mask"].sum(1))
    singles = [{name: rows[[row], :length] for name, rows in batch.items()} for row, length in lengths]
    for inputs in (batch, *singles):
        (expected,) = session.run([CUT_AT], inputs)
        for runtime, (found,) in model.results(inputs):
            assert found.shape == expected.shape, f"shape {found.shape} in {runtime}, expected {expected.shape}"
            error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
            assert error <= MAX_ERROR, f"an error of {error:.4f} for {found.shape} in {runtime}"


def main() -> int:
    # The refusals that `sampling` expects would be logged.
    ort.set_default_logger_severity(4)
    return tally("recipes that match their references", [detection, log_mel, sampling, tabular, shrinking])


if __name__ == "__main__":
    sys.exit(main())

"""Checks that onnx finds the same content in models and values after we load and save them.

Usage: judge_files.py NODE_CASES
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import Message
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from programs import program

MESSAGES: dict[str, type[Message]] = {
    "tensor_type": TensorProto,
    "sequence_type": onnx.SequenceProto,
    "optional_type": onnx.OptionalProto,
    "map_type": onnx.MapProto,
}
STORAGE = {"raw_data", "float_data", "double_data", "int32_data", "int64_data", "uint64_data", "data_location"}


def content(value: object) -> object:
    """Every field as comparable data, but for how numbers are stored and which defaults are spelled out."""
    if isinstance(value, Message):
        fields = {field.name: content(item) for field, item in value.ListFields() if item != ""}
        if isinstance(value, TensorProto) and value.data_type != TensorProto.STRING:
            fields = {name: item for name, item in fields.items() if name not in STORAGE}
            fields["elements"] = numpy_helper.to_array(value).tobytes()
        if isinstance(value, onnx.ModelProto):
            fields["model_version"] = value.model_version
        return fields
    if isinstance(value, float):
        return value.hex()
    if isinstance(value, (str, bytes, int)):
        return value
    return [content(item) for item in cast(Iterable[object], value)]


def copy(source: Path, target: Path, *flags: str) -> None:
    subprocess.run([program("copy_models"), source, target, *flags], check=True)


def verdicts(source: Path, target: Path) -> Iterator[tuple[Path, bool]]:
    for path in sorted(source.glob("*/model.onnx")):
        model = onnx.load(path)
        yield path, content(model) == content(onnx.load(target / path.relative_to(source)))
        for data in sorted(path.parent.glob("*/*.pb")):
            side, position = data.stem.split("_")
            message = MESSAGES[getattr(model.graph, side)[int(position)].type.WhichOneof("value")]
            old, new = (message.FromString(file.read_bytes()) for file in (data, target / data.relative_to(source)))
            yield data, content(old) == content(new)


def judge(label: str, source: Path, target: Path, *flags: str) -> bool:
    copy(source, target, *flags)
    found = dict(verdicts(source, target))
    for path in (path for path, same in found.items() if not same):
        print(f"{path}: the copy differs")
    for suffix in sorted({path.suffix for path in found}):
        results = [same for path, same in found.items() if path.suffix == suffix]
        print(f"{label}, {suffix}: {sum(results)}/{len(results)}")
    return bool(found) and all(found.values())


def every_element_type() -> Iterator[TensorProto]:
    """Raw and in its typed field, with lengths that end anywhere within a packed byte."""
    random = np.random.default_rng(1)
    for code in helper.get_all_tensor_dtypes():
        for size in (0, 1, 2, 3, 5, 10_001):
            numbers = random.integers(-8, 8, size)
            dtype = helper.tensor_dtype_to_np_dtype(code)
            array = numbers.astype(str).astype(object) if code == TensorProto.STRING else numbers.astype(dtype)
            yield numpy_helper.from_array(array, f"raw {code} {size}")
            yield helper.make_tensor(f"typed {code} {size}", code, [size], array)


def write_odd_cases(folder: Path) -> None:
    """What the node tests lack: maps, nested containers, sparse tensors and onnx's own data files."""
    one = np.array(1.5, np.float32)
    scalar = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    by_number = helper.make_map_type_proto(TensorProto.INT64, scalar)
    values: list[tuple[onnx.TypeProto, Message]] = [
        (by_number, numpy_helper.from_dict({-3: one, 7: np.array(-one)}, "a")),
        (helper.make_map_type_proto(TensorProto.STRING, scalar), numpy_helper.from_dict({"é": one}, "b")),
        (helper.make_sequence_type_proto(by_number), numpy_helper.from_list([{1: one}, {2: one}], "c")),
        (helper.make_sequence_type_proto(helper.make_sequence_type_proto(scalar)), numpy_helper.from_list([[one], []])),
        (helper.make_optional_type_proto(scalar), numpy_helper.from_optional(None, "e")),
    ]
    inputs = [helper.make_value_info(f"x{position}", ty) for position, (ty, _) in enumerate(values)]
    parts = numpy_helper.from_array(np.ones(500, np.float32), "s"), numpy_helper.from_array(np.arange(500))
    constant = helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(np.arange(999.0)))
    branch = helper.make_graph([constant], "branch", [], [], [numpy_helper.from_array(np.arange(777.0), "w")])
    node = helper.make_node("Unknown", [], ["y"], domain="odd", doc_string="a node", body=branch)
    graph = helper.make_graph([node], "odd", inputs, [], list(every_element_type()), "a graph")
    graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [30, 30]))
    for name in ("inline", "external"):
        data = folder / name / "test_data_set_0"
        data.mkdir(parents=True)
        model = helper.make_model(graph)
        onnx.save(model, data.parent / "model.onnx", save_as_external_data=name == "external", size_threshold=40)
        for position, (_, value) in enumerate(values):
            (data / f"input_{position}.pb").write_bytes(value.SerializeToString())


def embedding(model: Path) -> bytes:
    ids = np.array([[101, 7592, 2088, 102]])
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return np.asarray(onnxruntime.InferenceSession(model).run(None, feeds)[0]).tobytes()


def judge_real_model(folder: Path) -> bool:
    cached = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    source = folder / "minilm"
    (source / "case").mkdir(parents=True)
    (source / "case/model.onnx").symlink_to(cached)
    passed = True
    for label, flags in (("MiniLM", []), ("MiniLM with a data file", ["--external"])):
        passed &= judge(label, source, folder / label, *flags)
        runs_alike = embedding(folder / label / "case/model.onnx") == embedding(cached)
        print(f"{label}, onnxruntime: {'the same output' if runs_alike else 'ANOTHER OUTPUT'}")
        passed &= runs_alike and len(list((folder / label).glob("*/*.data"))) == len(flags)
    return passed


def main(cases: Path) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_odd_cases(folder / "odd")
        passed = [
            judge("node tests", cases, folder / "nodes"),
            judge("odd cases", folder / "odd", folder / "odd inline"),
            judge("odd cases with a data file", folder / "odd", folder / "odd external", "--external"),
            judge_real_model(folder),
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

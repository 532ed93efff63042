"""Fills fuzz/corpus with real files for each fuzz target.

Usage: write_seeds.py NODE_CASES
"""

import io
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.printer
from onnx import TensorProto, helper, numpy_helper

MAX_BYTES = 8192


def odd_tensors() -> Iterator[TensorProto]:
    """What the node tests lack: external data, segments and each typed field."""
    for code in (TensorProto.FLOAT, TensorProto.BOOL, TensorProto.INT4):
        tensor = TensorProto(name="w", data_type=code, dims=[4], data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="w.data")
        tensor.external_data.add(key="offset", value="16")
        yield tensor
    for dtype in helper.get_all_tensor_dtypes():
        element: Any = "a" if dtype == TensorProto.STRING else 1
        tensor = helper.make_tensor("w", dtype, [4], [element] * 4)
        yield tensor
        tensor.segment.end = 4
        yield tensor


def models(cases: Path) -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(cases.glob("*/model.onnx")))
    for tensor in odd_tensors():
        sparse = onnx.SparseTensorProto(values=tensor, indices=numpy_helper.from_array(np.arange(4)), dims=[9])
        graph = helper.make_graph([], "g", [], [], [tensor], sparse_initializer=[sparse])
        yield helper.make_model(graph).SerializeToString()


def values(cases: Path) -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(cases.glob("*/*/*.pb")))
    yield from (tensor.SerializeToString() for tensor in odd_tensors())
    for key in (1, "a"):
        yield numpy_helper.from_dict({key: np.array(1, np.float32)}).SerializeToString()


def arrays() -> Iterator[bytes]:
    for dtype in ("?", "u1", "<i2", ">i4", "<f2", ">f8", "<c8", ">c16", "<U3", "S2"):
        array = np.arange(6).reshape(2, 3).astype(dtype)
        for layout in (array, array.T, array[:0]):
            plain, stored, deflated = io.BytesIO(), io.BytesIO(), io.BytesIO()
            np.save(plain, layout)
            np.savez(stored, a=layout, b=array)
            np.savez_compressed(deflated, a=layout)
            yield from (file.getvalue() for file in (plain, stored, deflated))
    for name, size in (("F32", 16), ("BF16", 8), ("BOOL", 4), ("I64", 32), ("F4", 2)):
        entry = {"dtype": name, "shape": [2, 2], "data_offsets": [0, size]}
        header = json.dumps({"__metadata__": {"format": "pt"}, "a.é": entry}).encode()
        yield len(header).to_bytes(8, "little") + header + bytes(size)
    yield json.dumps({"metadata": {"total_size": 8}, "weight_map": {"a": "1.safetensors"}}).encode()


def texts(cases: Path) -> Iterator[bytes]:
    yield from (onnx.printer.to_text(onnx.load_from_string(model)).encode() for model in models(cases))
    for folder in ("golden", "odd_files"):
        yield from (path.read_bytes() for path in sorted(Path(__file__).parents[1].glob(f"tests/{folder}/*.onnxtxt")))
    sparse = b'["sparse_values": "int8[1] {7}", "sparse_indices": "int64[1] {3}"]'
    yield b'g () => () <int8[4] w = %s> { = F <s = "\\u{1b}\\x{ff}", t = int8[4] = %s> () }' % (sparse, sparse)


def write(target: str, seeds: Iterable[bytes]) -> None:
    folder = Path(__file__).parent / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(dict.fromkeys(seeds)):
        if len(seed) <= MAX_BYTES:
            (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    write("model", models(Path(sys.argv[1])))
    write("value", values(Path(sys.argv[1])))
    write("arrays", arrays())
    write("text", texts(Path(sys.argv[1])))

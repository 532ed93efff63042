"""Seeded networks of floats, with weights in all the places and forms that files have them in."""

import itertools
import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTHS = (16, 36, 64, 100, 144)
VOCABULARY = 100


class Network:
    """Each layer takes a value of the shape [batch, width], and gives one with its new width."""

    def __init__(self, seed: int) -> None:
        self.draw, self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed), itertools.count()
        self.opset = self.draw.choice([9, 10, 11, 13, 17, 21, 23])
        self.dtype = np.dtype(self.draw.choice(["f4"] * 6 + ["f2", "f8"]))
        self.code = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.nodes, self.stored, self.functions, self.matrices, self.depth = [], [], [], [], 0
        self.width = self.draw.choice(WIDTHS)

    def node(self, op: str, *inputs: str, **attributes: object) -> str:
        name = f"{op}_{next(self.numbers)}"
        self.nodes.append(helper.make_node(op, inputs, [name], self.draw.choice(["", f"/{name}"]), **attributes))
        return name

    def constant(self, array: object, dtype: object = None) -> str:
        tensor = numpy_helper.from_array(np.array(array, dtype or self.dtype), f"w_{next(self.numbers)}")
        if self.stored is None or self.draw.random() < 0.3:
            return self.node("Constant", value=tensor)
        self.stored.append(tensor)
        return tensor.name

    def weight(self, *shape: int, inner: int) -> str:
        values = self.rng.normal(size=shape) / np.sqrt(inner)
        if self.draw.random() < 0.3:
            np.moveaxis(values, self.draw.randrange(len(shape)), 0)[-1] = 0
        if self.draw.random() < 0.2:
            values.flat[0] = 3
        name = self.constant(values)
        return self.node("Identity", name) if self.draw.random() < 0.15 else name

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant(shape, "i8"))

    def mean(self, x: str) -> str:
        if self.opset < 18:
            return self.node("ReduceMean", x, axes=[1])
        return self.node("ReduceMean", x, self.constant([1], "i8"))

    def new_width(self, width: int) -> int:
        return width if self.depth else self.draw.choice(WIDTHS)

    def matmul(self, x: str, width: int) -> tuple[str, int]:
        new = self.new_width(width)
        weight = self.weight(width, new, inner=width)
        self.matrices += [] if self.depth else [(weight, width, new)]
        y = self.node("MatMul", x, weight)
        return self.node("Add", y, self.constant(self.rng.normal(size=new))) if self.draw.randrange(2) else y, new

    def tied(self, x: str, width: int) -> tuple[str, int]:
        for weight, rows, columns in self.matrices if self.stored is not None and not self.depth else []:
            if columns == width:
                return self.node("MatMul", x, self.node("Transpose", weight)), rows
        return self.matmul(x, width)

    def gemm(self, x: str, width: int) -> tuple[str, int]:
        new, (flips_x, flips_weight) = self.new_width(width), (self.draw.randrange(2) for _ in "ab")
        weight = self.weight(*((new, width) if flips_weight else (width, new)), inner=width)
        bias = self.constant(self.rng.normal(size=self.draw.choice([(new,), (1, new), (1,)])))
        factors = {"alpha": self.draw.choice([1.0, 1.0, 0.5]), "beta": self.draw.choice([1.0, 1.0, 0.0, 2.0])}
        x = self.node("Transpose", x) if flips_x else x
        return self.node("Gemm", x, weight, bias, transA=flips_x, transB=flips_weight, **factors), new

    def from_the_left(self, x: str, width: int) -> tuple[str, int]:
        product = self.node("MatMul", self.weight(width, width, inner=width), self.node("Transpose", x))
        return self.node("Transpose", product), width

    def batched(self, x: str, width: int) -> tuple[str, int]:
        rows = self.reshape(x, -1, 2, 1, width // 2)
        product = self.node("MatMul", rows, self.weight(2, width // 2, width // 2, inner=width // 2))
        return self.reshape(product, -1, width), width

    def convolution(self, x: str, width: int) -> tuple[str, int]:
        side = int(np.sqrt(width / 4))
        if self.dtype == "f8" or 4 * side * side != width:
            return self.matmul(x, width)
        image, pads = self.reshape(x, -1, 4, side, side), [1] * 4
        bias = [self.constant(self.rng.normal(size=16))] * self.draw.randrange(2)
        image = self.node("Relu", self.node("Conv", image, self.weight(16, 4, 3, 3, inner=36), *bias, pads=pads))
        grouped = self.node("Conv", image, self.weight(16, 2, 3, 3, inner=18), group=8, pads=pads)
        image = self.node("MaxPool", self.node("Add", image, grouped), kernel_shape=[3, 3], pads=pads)
        op, shape = self.draw.choice([("Conv", (4, 16, 3, 3)), ("ConvTranspose", (16, 4, 3, 3))])
        return self.node("Flatten", self.node(op, image, self.weight(*shape, inner=144), pads=pads)), width

    def recurrent(self, x: str, width: int) -> tuple[str, int]:
        if self.dtype == "f8":
            return self.gemm(x, width)
        op, gates = self.draw.choice([("LSTM", 4), ("GRU", 3)])
        weights = [self.weight(1, gates * width, width, inner=width)]
        weights.append(self.reshape(self.weight(gates * width, width, inner=width), 1, -1, width))
        states = self.node(op, self.reshape(x, -1, 1, width), *weights, hidden_size=width)
        return self.reshape(states, -1, width), width

    def embedding(self, x: str, width: int) -> tuple[str, int]:
        if self.stored is None:
            return self.gemm(x, width)
        table = self.weight(VOCABULARY, width, inner=1)
        self.matrices += [] if self.depth else [(table, VOCABULARY, width)]
        return self.node("Add", x, self.node("Gather", table, "ids")), width

    def normalization(self, x: str, width: int) -> tuple[str, int]:
        gain, epsilon = (1, 1e-3) if self.dtype == "f2" else (self.draw.choice([1, 1000, 1e-4]), 1e-12)
        x = self.node("Mul", x, self.constant(gain))
        variance = self.node("Add", self.mean(self.node("Mul", x, x)), self.constant(epsilon))
        return self.node("Div", x, self.node("Sqrt", variance)), width

    def attention(self, x: str, width: int) -> tuple[str, int]:
        scores = self.node("MatMul", self.node("Tanh", x), self.node("Transpose", x))
        lowest = self.constant(np.finfo(self.dtype).min / 2)
        hidden = self.node("Cast", self.node("Greater", scores, self.constant(1e4)), to=self.code)
        scores = self.node("Add", self.node("Div", scores, self.constant(width)), self.node("Mul", hidden, lowest))
        return self.node("MatMul", self.node("Softmax", scores, axis=1), x), width

    def inner(self, x: str, width: int, stores: bool = True) -> tuple[list, list | None, str]:
        outer = self.nodes, self.stored
        self.nodes, self.stored, self.depth = [], [] if stores and self.stored is not None else None, self.depth + 1
        y = self.node("Tanh", self.layers(x, width, 2)[0])
        made, (self.nodes, self.stored), self.depth = (self.nodes, self.stored, y), outer, self.depth - 1
        return made

    def branches(self, x: str, width: int) -> tuple[str, int]:
        def branch() -> onnx.GraphProto:
            nodes, stored, y = self.inner(x, width)
            return helper.make_graph(nodes, "branch", [], [self.port(y, width)], stored)

        flag = "flag" if self.stored is not None else self.constant(True, bool)
        return self.node("If", flag, then_branch=branch(), else_branch=branch()), width

    def loop(self, x: str, width: int) -> tuple[str, int]:
        trip, going, state = (f"{name}_{next(self.numbers)}" for name in ("trip", "going", "state"))
        nodes, stored, y = self.inner(state, width)
        nodes.append(helper.make_node("Identity", [going], [f"{going}_on"]))
        scalars = [(trip, TensorProto.INT64), (going, TensorProto.BOOL), (f"{going}_on", TensorProto.BOOL)]
        *taken, given = (helper.make_tensor_value_info(name, code, []) for name, code in scalars)
        ports = [*taken, self.port(state, width)], [given, self.port(y, width)]
        body = helper.make_graph(nodes, "body", *ports, stored)
        return self.node("Loop", self.constant(2, "i8"), self.constant(True, bool), x, body=body), width

    def calls(self, x: str, width: int) -> tuple[str, int]:
        if self.depth:
            return self.matmul(x, width)
        name, (nodes, _, y) = f"Layer_{next(self.numbers)}", self.inner("given", width, stores=False)
        nodes.append(helper.make_node("MatMul", [y, "passed"], ["result"]))
        opsets = [helper.make_opsetid("", self.opset)]
        self.functions.append(helper.make_function("own", name, ["given", "passed"], ["result"], nodes, opsets))
        for _ in range(2):
            x = self.node(name, x, self.weight(width, width, inner=width), domain="own")
        return x, width

    def layers(self, x: str, width: int, count: int) -> tuple[str, int]:
        kinds = [self.matmul, self.tied, self.gemm, self.from_the_left, self.batched, self.convolution]
        kinds += [self.recurrent, self.embedding, self.normalization, self.attention]
        kinds += [self.branches, self.loop, self.calls] * (self.depth < 2)
        for _ in range(count):
            x, width = self.draw.choice(kinds)(x, width)
        return x, width

    def port(self, name: str, width: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, self.code, ["batch", width])

    def model(self) -> onnx.ModelProto:
        middle, inner = self.layers(*self.matmul("x", self.width), self.draw.randint(1, 2))
        y, width = self.layers(middle, inner, self.draw.randint(1, 3))
        inputs = [self.port("x", self.width), helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch"])]
        inputs.append(helper.make_tensor_value_info("flag", TensorProto.BOOL, []))
        outputs = [self.port(y, width)] + [self.port(middle, inner)] * self.draw.randrange(2)
        opsets = [helper.make_opsetid("", self.opset)] + [helper.make_opsetid("own", 1)] * bool(self.functions)
        graph = helper.make_graph(self.nodes, "network", inputs, outputs, self.stored)
        version = max(helper.find_min_ir_version_for(opsets[:1]), 8 if self.functions else 4)
        model = helper.make_model(graph, opset_imports=opsets, functions=self.functions, ir_version=version)
        return onnx.shape_inference.infer_shapes(model) if self.draw.random() < 0.5 else model

    def sample(self, flag: bool) -> dict:
        batch = self.draw.randint(3, 8)
        x = self.rng.normal(size=(batch, self.width)).astype(self.dtype)
        return {"x": x, "ids": self.rng.integers(0, VOCABULARY, batch), "flag": np.array(flag)}

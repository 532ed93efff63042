"""Random models that are full of what the optimiser rewrites: sizes, rearrangements, casts, branches and loops."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CASTS = [TensorProto.INT8, TensorProto.UINT8, TensorProto.INT64, TensorProto.FLOAT16, TensorProto.DOUBLE]


@dataclass(frozen=True)
class Value:
    """An int32 tensor."""

    name: str
    rank: int


@dataclass
class Builder:
    draw: random.Random
    opset: int
    values: list[Value]
    numbers: Iterator[int] = field(default_factory=itertools.count)
    depth: int = 0
    nodes: list[onnx.NodeProto] = field(default_factory=list)

    def fresh(self) -> str:
        return f"v{next(self.numbers)}"

    def emit(self, op: str, *inputs: str, **attributes: object) -> str:
        node = helper.make_node(op, inputs, [self.fresh()])
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self.nodes.append(node)
        return str(node.output[0])

    def ints(self, values: int | list[int]) -> str:
        return self.emit("Constant", value=numpy_helper.from_array(np.array(values, np.int64)))

    def pick(self) -> Value:
        return self.draw.choice(self.values[-3:] if self.draw.random() < 0.7 else self.values)

    def sizes(self, value: Value) -> list[str]:
        return [self.emit("Gather", self.emit("Shape", value.name), self.ints([axis])) for axis in range(value.rank)]

    def reshape(self, value: Value) -> Value:
        like = self.draw.choice([value, value, *(it for it in self.values if it.rank == value.rank)])
        sizes, flags = self.sizes(like), {"allowzero": self.draw.randint(0, 1)} if self.opset >= 14 else {}
        match self.draw.randrange(6):
            case 0:
                self.draw.shuffle(sizes)
            case 1 if len(sizes) > 1:
                sizes[-2:] = [self.emit("Mul", *sizes[-2:])]
            case 2 if len(sizes) < 4:
                sizes.insert(self.draw.randint(0, len(sizes)), self.ints([1]))
            case 3:
                sizes, flags = [*sizes[: self.draw.randrange(len(sizes))], self.ints([-1])], {}
            case 4:
                sizes, flags = [self.ints([0]), self.ints([-1])], {}
        return Value(self.emit("Reshape", value.name, self.emit("Concat", *sizes, axis=0), **flags), len(sizes))

    def transpose(self, value: Value) -> Value:
        order = self.draw.sample(range(value.rank), value.rank)
        return Value(self.emit("Transpose", value.name, perm=order), value.rank)

    def cast(self, value: Value) -> Value:
        name = value.name
        for to in self.draw.choice([[], [self.draw.choice(CASTS)], self.draw.sample(CASTS[:3], 2)]):
            name = self.emit("Cast", name, to=to)
        return Value(self.emit("Cast", name, to=TensorProto.INT32), value.rank)

    def slice(self, value: Value) -> Value:
        start, end, step = self.draw.choice([(0, 2**63 - 1, 1), (0, 2, 1), (1, 9, 1), (-1, -(2**63), -1), (0, 9, 2)])
        lists = (self.ints([it]) for it in (start, end, self.draw.randrange(value.rank), step))
        return Value(self.emit("Slice", value.name, *lists), value.rank)

    def expand(self, value: Value) -> Value:
        like = self.draw.choice([value, *(it for it in self.values if it.rank == value.rank)])
        return Value(self.emit("Expand", value.name, self.emit("Shape", like.name)), value.rank)

    def add_size(self, value: Value) -> Value:
        size = self.emit("Cast", self.draw.choice(self.sizes(self.pick())), to=TensorProto.INT32)
        return Value(self.emit("Add", value.name, size), value.rank)

    def double(self, value: Value) -> Value:
        return Value(self.emit("Concat", value.name, self.emit("Neg", value.name), axis=0), value.rank)

    def subgraph(self, inputs: list[Value], count: int) -> onnx.GraphProto:
        """Its outputs are vectors."""
        inner = Builder(self.draw, self.opset, self.values + inputs, self.numbers, self.depth + 1)
        inner.grow(3)
        outputs = [inner.emit("Reshape", inner.pick().name, inner.ints([-1])) for _ in range(count)]
        return helper.make_graph(inner.nodes, self.fresh(), declare(it.name for it in inputs), declare(iter(outputs)))

    def branch(self, value: Value) -> Value:
        size = self.emit("Gather", self.emit("Shape", value.name), self.ints(-1))
        arms = {"then_branch": self.subgraph([], 2), "else_branch": self.subgraph([], 2)}
        return self.either_output(self.emit("If", self.emit("Greater", size, self.ints(1)), **arms))

    def loop(self, value: Value) -> Value:
        state = [self.emit("Reshape", it.name, self.ints([-1])) for it in (value, self.pick())]
        body = self.subgraph([Value(self.fresh(), 1) for _ in state], len(state))
        counter, before, after = self.fresh(), self.fresh(), self.fresh()
        body.input.insert(0, helper.make_tensor_value_info(before, TensorProto.BOOL, []))
        body.input.insert(0, helper.make_tensor_value_info(counter, TensorProto.INT64, []))
        body.output.insert(0, helper.make_tensor_value_info(after, TensorProto.BOOL, []))
        body.node.append(helper.make_node("Identity", [before], [after]))
        return self.either_output(self.emit("Loop", self.ints(self.draw.choice([0, 2, 3])), "", *state, body=body))

    def either_output(self, first: str) -> Value:
        """Gives the latest node a second output."""
        second = self.fresh()
        self.nodes[-1].output.append(second)
        return Value(self.draw.choice([first, second]), 1)

    def grow(self, count: int) -> None:
        steps = [self.reshape] * 3 + [self.transpose] * 2 + [self.cast, self.slice, self.expand, self.add_size]
        steps += [self.double, self.branch, self.loop] if self.depth < 2 else []
        for _ in range(count):
            self.values.append(self.draw.choice(steps)(self.pick()))


def declare(names: Iterator[str]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, TensorProto.INT32, None) for name in names]


def random_model(draw: random.Random) -> onnx.ModelProto:
    """Its two inputs are declared with one shape."""
    shape = draw.choice([["n", "m"], ["n", "n"], ["n", 2], ["n", "m", 2], [2, 3]])
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name in "xy"]
    builder = Builder(draw, draw.choice([11, 13, 21]), [Value(name, len(shape)) for name in "xy"])
    builder.grow(draw.randint(2, 7))
    last = builder.values[-2:]
    outputs = [helper.make_tensor_value_info(it.name, TensorProto.INT32, [None] * it.rank) for it in last]
    graph = helper.make_graph(builder.nodes, "random", inputs, outputs)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", builder.opset)])

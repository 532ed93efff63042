"""Models that the node tests lack, for `judge_to_rust.py`. Each comes with inputs to try."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Case = tuple[str, onnx.ModelProto, list[list[np.ndarray]]]

HEAD = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "com.microsoft": 1]>'
MAX = 2**63 - 1
GRID = np.arange(24, dtype=np.float32).reshape(2, 3, 4)

TEXTS: dict[str, tuple[str, list[list[object]]]] = {
    "indices": (
        f"""(float[a, 3, b] x, int64 i) => (float[?, ?, ?] p, float[?, ?, ?] q, float[?, ?, ?] r, float[?, ?] s)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] last = {{-1}},
         int64[1] far = {{-9}}, int64[1] top = {{{MAX}}}, int64[1] bottom = {{{-MAX}}}, int64 first = {{0}}> {{
            cut = Slice(x, one, two, one)
            row = Squeeze(cut, one)
            p = Unsqueeze(row, last)
            back = Slice(x, last, bottom, two, last)
            sizes = Shape(x)
            size = Gather(sizes, first)
            stop = Sub(size, i)
            stops = Unsqueeze(stop, zero)
            q = Slice(back, zero, stops)
            r = Slice(x, far, bottom, two, last)
            picked = Gather<axis = -1>(x, i)
            s = Slice(picked, one, top, one)
        }}""",
        [[GRID, 1], [GRID[:1], 0]],
    ),
    "a_zero_copies_a_size": (
        """(float[a, 3, b] x, int64 n) => (float[?, ?] y) <int64[1] zero = {0}, int64[1] rest = {-1}> {
            rows = Unsqueeze(n, zero)
            sizes = Concat<axis = 0>(rows, rest)
            y = Reshape(x, sizes)
        }""",
        [[GRID, 0], [GRID, 4]],
    ),
    "sizes": (
        """(float[a, 3, b] x) => (int64[3] all, float[?, 2, ?] picked, float[?, ?, ?] ones)
        <int64[1] zero = {0}, int64[2] ends = {-1, 0}, int64 last = {-1}> {
            shape = Shape(x)
            width = Gather(shape, last)
            widths = Unsqueeze(width, zero)
            height = Shape<end = 1>(x)
            all = Concat<axis = 0>(widths, height, widths)
            picked = Gather<axis = 1>(x, ends)
            ones = ConstantOfShape<value = float[1] {1.0}>(all)
        }""",
        [[GRID]],
    ),
    "precedence": (
        """(int64[3] a, int64[3] b) => (int64[3] y, bool[3] z) <int64 big = {5000000000}, int64 less = {-2}> {
            sum = Add(a, b)
            inner = Sub(a, less)
            outer = Sub(sum, inner)
            minus = Neg(outer)
            size = Abs(minus)
            scaled = Mul(b, size)
            y = Div(big, scaled)
            below = Less(less, a)
            same = Equal(a, b)
            other = Not(same)
            z = Equal(below, other)
        }""",
        [[[1, -5, 7], [3, 4, 7]]],
    ),
    "loops": (
        """(int64 n, bool go) => (int64 a, int64 b, int64[?] seen, int64 c, int64[?] counted, int64 d)
        <int64 one = {1}, int64 limit = {20}, bool yes = {1}> {
            a, b, seen = Loop(n, yes, one, one) <body = swap(int64 i, bool on, int64 p, int64 q)
                => (bool more, int64 p2, int64 q2, int64 row) {
                more = Less(q, limit)
                p2 = Identity(q)
                q2 = Add(p, q)
                row = Mul(p, i)
            }>
            c, counted = Loop(n, go, a) <body = both(int64 i, bool on, int64 p) => (bool more, int64 p2, int64 row) {
                more = Less(i, one)
                p2 = Add(p, b)
                row = Identity(i)
            }>
            d = Loop("", go, one) <body = grow(int64 i, bool on, int64 p) => (bool more, int64 p2) {
                odd = Less(i, n)
                p2 = If(odd) <then_branch = t() => (int64 u) { u = Add(p, p) },
                              else_branch = e() => (int64 v) { v = Add(p, one) }>
                more = Less(p2, limit)
            }>
        }""",
        [[3, True], [30, True], [2, False], [0, True]],
    ),
    "ml": (
        """(float[n, 2] x) => (float[n, 2] y, int64[n] label, float[n, 1] tree) {
            scaled = ai.onnx.ml.Scaler<offset = [1.0, 2.0], scale = [0.1, 3.0]>(x)
            label, scores = ai.onnx.ml.LinearClassifier<coefficients = [1.0, -1.0, -1.0, 1.0],
                intercepts = [0.0, 0.5], classlabels_ints = [4, 5]>(scaled)
            y = ai.onnx.ml.Normalizer<norm = "L1">(scores)
            tree = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, nodes_treeids = [0, 0, 0],
                nodes_nodeids = [0, 1, 2], nodes_featureids = [0, 0, 0], nodes_values = [2.0, 0.0, 0.0],
                nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_truenodeids = [1, 0, 0],
                nodes_falsenodeids = [2, 0, 0], target_treeids = [0, 0], target_nodeids = [1, 2],
                target_ids = [0, 0], target_weights = [7.0, 8.0]>(x)
        }""",
        [[np.array([[1, 2], [3, -4]], np.float32)]],
    ),
    "another_domain": (
        "(float[a, 3, b] x) => (float[a, 3, b] y) { y = com.microsoft.QuickGelu<alpha = 0.25>(x) }",
        [[GRID]],
    ),
}

ODD_NAMES = [
    *("fn", "self", "Self", "_", "X", "x", "x.1", "0", "weights", "op", "f16", "None", "odd", "é"),
    *('a"); panic!("', "a\nb\r", "*/ /*", "\\", "{}", "\u202eabc\u2066", "\x1b[31m", "__metadata__"),
]


def built(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def odd_names() -> Case:
    """Each name is an input, a size, a weight, a value, an output and a string."""
    inputs, outputs, nodes, stored = [], [], [], []
    for position, name in enumerate(ODD_NAMES):
        weight = name if name == "__metadata__" else f"{name}/"
        source = "input" if weight == name else name
        inputs.append(helper.make_tensor_value_info(source, TensorProto.FLOAT, [name]))
        outputs.append(helper.make_tensor_value_info(f"{name} ", TensorProto.FLOAT, [20]))
        stored.append(numpy_helper.from_array(np.arange(20, dtype=np.float32) + position, weight))
        nodes.append(helper.make_node("Add", [source, weight], [f"/{name}"]))
        nodes.append(helper.make_node("Mul", [f"/{name}"] * 2, [f"{name} "]))
    nodes.append(helper.make_node("Constant", [], ["type"], value_strings=ODD_NAMES))
    outputs.append(helper.make_tensor_value_info("type", TensorProto.STRING, [len(ODD_NAMES)]))
    model = built(helper.make_graph(nodes, "odd", inputs, outputs, stored))
    model.doc_string = "\n".join([*ODD_NAMES, "```", "compile_error!();", "```"])
    return "odd_names", model, [[np.array([k], np.float32) for k in range(len(inputs))]]


def literals() -> Case:
    """Constants as outputs and as operands. 7.038531e-26 is another float if it is read as a double."""
    floats = [0.1, -0.0, np.inf, -np.inf, np.nan, 7.038531e-26, 1e-45, 3.4028235e38, np.pi, 6e-8]
    with np.errstate(over="ignore"):
        arrays = [np.array(floats).astype(dtype) for dtype in (np.float16, np.float32, np.float64)]
    arrays[1][5] = np.uint32(0x15AE43FD).view(np.float32)
    for dtype in (np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64):
        arrays.append(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype))
    inputs, outputs, nodes, stored = [], [], [], []
    for at, array in enumerate(arrays):
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        inputs.append(helper.make_tensor_value_info(f"x{at}", element, [1]))
        stored.append(numpy_helper.from_array(array, f"all{at}"))
        for position, value in enumerate(array):
            name = f"c{at}_{position}"
            stored.append(numpy_helper.from_array(np.array(value), name))
            nodes.append(helper.make_node("Mul", [name, f"x{at}"][:: (-1) ** position], [f"{name}x"]))
        parts = [f"all{at}", *(f"c{at}_{position}x" for position in range(len(array)))]
        nodes.append(helper.make_node("Concat", parts, [f"y{at}"], axis=0))
        outputs.append(helper.make_tensor_value_info(f"y{at}", element, [2 * len(array)]))
    model = built(helper.make_graph(nodes, "literals", inputs, outputs, stored))
    return "literals", model, [[np.ones(1, array.dtype) for array in arrays]]


def cases() -> Iterator[Case]:
    for name, (text, tries) in TEXTS.items():
        model = onnx.parser.parse_model(f"{HEAD} {name} {text}")
        yield name, model, [[np.asarray(value) for value in inputs] for inputs in tries]
    yield odd_names()
    yield literals()

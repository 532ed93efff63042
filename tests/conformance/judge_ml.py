#!/usr/bin/env python3
"""Judge the operators of `ai.onnx.ml`, and TfIdfVectorizer.

The oracle is onnxruntime, except where a comment says that it departs from the specification.

Usage: judge_ml.py
"""

import sys
from dataclasses import replace
from itertools import product
from statistics import NormalDist
from typing import Any

import numpy as np
import onnx
from differential import Arrays, Case, Rng, judge, onnxruntime, reference
from draws import floats, ints, pick
from onnx import helper, numpy_helper

Attributes = dict[str, Any]

DOMAIN = "ai.onnx.ml"
NUMBERS = [np.float32, np.float64, np.int32, np.int64]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
FEATURES = 3


def ml(op: str, x: np.ndarray, attributes: Attributes, opset: int = 1) -> Case:
    return Case(op, [x], attributes, 2 if op.endswith("Classifier") else 1, opset, DOMAIN)


def numbers(rng: Rng, dtype: type, *shape: int) -> np.ndarray:
    """Few enough different values to meet thresholds and keys."""
    return (rng.integers(-4, 5, shape) / 2).astype(dtype)


def as_type(values: list[int] | np.ndarray, dtype: type) -> np.ndarray:
    array = np.array(values)
    return array.astype(str).astype(object) if dtype is str else array.astype(dtype)


def reals(rng: Rng, count: int) -> list[float]:
    return [float(value) for value in floats(rng, count)]


def labels(rng: Rng, count: int, integers: str) -> Attributes:
    values = rng.permutation(9)[:count].tolist()
    return pick(rng, {integers: values}, {"classlabels_strings": list(map(str, values))})


def rescaling(rng: Rng) -> Case:
    op = pick(rng, "Binarizer", "Imputer", "Normalizer", "Scaler")
    dtype = pick(rng, *{"Binarizer": [np.float32], "Imputer": [np.float32, np.int64]}.get(op, NUMBERS))
    x, count = numbers(rng, dtype, *pick(rng, [4], [3, 4])), pick(rng, 1, 4)
    if op == "Binarizer":
        return ml(op, x, {"threshold": pick(rng, -1.0, 0.5)})
    if op == "Normalizer":
        return ml(op, x, {"norm": pick(rng, "MAX", "L1", "L2")})
    if op == "Scaler":
        return ml(op, x, {"offset": reals(rng, count), "scale": reals(rng, count)})
    if dtype is np.int64:
        return ml(op, x, {"imputed_value_int64s": ints(rng, 5, 9, count), "replaced_value_int64": 1})
    x[x < 0] = np.nan
    replaced = pick(rng, 0.5, np.nan)
    return ml(op, x, {"imputed_value_floats": reals(rng, count), "replaced_value_float": replaced})


def columns(rng: Rng) -> Case:
    if rng.random() < 0.5:
        x = as_type(rng.integers(0, 99, [*ints(rng, 1, 3, pick(rng, 0, 1, 2)), 4]), pick(rng, str, *NUMBERS))
        indices = rng.integers(0, 4, pick(rng, (), (3,), (1, 2)))
        return replace(ml("ArrayFeatureExtractor", x, {}), inputs=[x, np.array(indices)])
    dtype, rows, count = pick(rng, *NUMBERS), pick(rng, [], [2]), pick(rng, 1, 2, 3)
    inputs = [numbers(rng, dtype, *rows, width) for width in ints(rng, 1, 3, count)]
    return Case("FeatureVectorizer", inputs, {"inputdimensions": ints(rng, 1, 3, count)}, 1, 1, DOMAIN)


def categories(rng: Rng) -> Case:
    known, dtype = rng.permutation(5)[:3], pick(rng, str, np.int64)
    x, strings = rng.integers(0, 5, pick(rng, 4, (2, 3))), as_type(known, str).tolist()
    default = {"default_int64": 77} if dtype is str else {"default_string": "other"}
    op = pick(rng, "CategoryMapper", "LabelEncoder", "OneHotEncoder")
    if op == "CategoryMapper":
        pairs = {"cats_strings": strings, "cats_int64s": rng.permutation(5)[:3].tolist()}
        return ml(op, as_type(x, dtype), pairs | default)
    if op == "LabelEncoder":
        return ml(op, as_type(x, dtype), {"classes_strings": strings} | default)
    if dtype is str:
        return ml(op, as_type(x, str), {"cats_strings": strings})
    x = (x + 0.5).astype(pick(rng, np.float32, np.float64, np.int64))
    return ml(op, x, {"cats_int64s": known.tolist()})


def label_encoder(rng: Rng) -> Case:
    kinds = {str: "string", np.int64: "int64", np.float32: "float"}
    key, value = pick(rng, *product(kinds, kinds))
    opset, attributes = pick(rng, 2, 4), {}
    if opset == 4 and rng.random() < 0.5:
        key, value = pick(rng, (np.float64, np.float64), (str, np.int16), (np.int64, np.float64))
        kinds = {}
    for name, dtype in {"keys": key, "values": value}.items():
        array = as_type(rng.permutation(5)[:3], dtype)
        if kinds:
            attributes[f"{name}_{kinds[dtype]}s"] = array.tolist()
        else:
            attributes[f"{name}_tensor"] = numpy_helper.from_array(array)
    if not kinds:
        attributes["default_tensor"] = numpy_helper.from_array(as_type([9], value))
    elif rng.random() < 0.5:
        attributes[f"default_{kinds[value]}"] = as_type([9], value).tolist()[0]
    return ml("LabelEncoder", as_type(rng.integers(0, 5, (2, 3)), key), attributes, opset)


class OnMap(Case):
    """Its two inputs are the keys and the values of one map."""

    def feeds(self) -> dict[str, Any]:
        keys, values = (np.asarray(array).tolist() for array in self.inputs)
        return {"x0": dict(zip(keys, values, strict=True))}

    def model(self) -> onnx.ModelProto:
        model = ml(self.op, np.zeros(0), self.attributes).model()
        key, value = (helper.np_dtype_to_tensor_dtype(np.asarray(x).dtype) for x in self.inputs)
        ty = helper.make_map_type_proto(key, helper.make_tensor_type_proto(value, []))
        model.graph.input[0].type.CopyFrom(ty)
        return model

    def input_files(self) -> list[bytes]:
        keys, values = map(np.asarray, self.inputs)
        scalars = [numpy_helper.from_array(values[k, ...]) for k in range(len(values))]
        listed = [key.encode() if isinstance(key, str) else key for key in keys.tolist()]
        sequence = helper.make_sequence("", onnx.SequenceProto.TENSOR, scalars)
        key_type = helper.np_dtype_to_tensor_dtype(keys.dtype)
        return [helper.make_map("x0", key_type, listed, sequence).SerializeToString()]


def from_map(rng: Rng) -> Case:
    # From Python, onnxruntime only takes maps to floats.
    keys, values = rng.permutation(6)[:3], as_type(rng.integers(-9, 9, 3) * 1.25, np.float32)
    if rng.random() < 0.5:
        attributes = {
            "cast_to": pick(rng, "TO_FLOAT", "TO_INT64", "TO_STRING"),
            "map_form": pick(rng, "DENSE", "SPARSE"),
            "max_map": 7,
        }
        return OnMap("CastMap", [keys, values], attributes)
    key = pick(rng, str, np.int64)
    name = "string_vocabulary" if key is str else "int64_vocabulary"
    attributes = {name: as_type(rng.permutation(6)[:4], key).tolist()}
    return OnMap("DictVectorizer", [as_type(keys, key), values], attributes)


def entries(maps: list[dict[Any, Any]]) -> np.ndarray:
    return np.array([sorted((int(key), float(value)) for key, value in it.items()) for it in maps])


class ToMaps(Case):
    """Gives a sequence of maps, whose keys are all numerals."""

    def read_output(self, file: bytes) -> np.ndarray:
        return entries(numpy_helper.to_list(onnx.SequenceProto.FromString(file)))


def onnxruntime_maps(case: Case) -> Arrays:
    return [entries(list(onnxruntime(case)[0]))]


def zip_map(rng: Rng) -> Case:
    x, attributes = floats(rng, *pick(rng, [3], [2, 3])), labels(rng, 3, "classlabels_int64s")
    return ToMaps("ZipMap", [x], attributes, 1, 1, DOMAIN, onnxruntime_maps)


def probit(p: float) -> float:
    return NormalDist().inv_cdf(p) if 0 < p < 1 else {0.0: -np.inf, 1.0: np.inf}.get(p, np.nan)


def onnxruntime_then_numpy(case: Case) -> Arrays:
    """Applies `post_transform` to the plain scores of onnxruntime."""
    attributes = dict(case.attributes)
    given = attributes.pop("post_transform")
    *classes, scores = onnxruntime(replace(case, attributes=attributes))
    transform = TRANSFORMS[given] if isinstance(given, int) else given
    if transform == "PROBIT":
        result = np.vectorize(probit)(scores)
    elif transform == "LOGISTIC":
        result = (1 + np.tanh(scores / 2)) / 2
    else:
        powers = np.exp(scores - scores.max(1, keepdims=True))
        powers *= (scores != 0) | (transform == "SOFTMAX")
        result = powers / np.maximum(powers.sum(1, keepdims=True), 1e-30)
    return [*classes, result.astype(scores.dtype)]


def transformed(rng: Rng, case: Case, one_score: bool) -> Case:
    transform = pick(rng, "NONE", *TRANSFORMS)
    code = TRANSFORMS.index(transform) if case.op == "TreeEnsemble" else transform
    case.attributes["post_transform"] = code
    # onnxruntime's probit is good to three digits, and it leaves most single scores untransformed.
    # It also swaps TreeEnsemble's codes for SOFTMAX and LOGISTIC, and takes its powers in `float`.
    if transform == "PROBIT" or (one_score and transform != "NONE") or code in (1, 2, 3):
        case.oracle = onnxruntime_then_numpy
    return case


def linear(rng: Rng) -> Case:
    count = pick(rng, 1, 2, 3)
    attributes = {"coefficients": reals(rng, count * FEATURES), "intercepts": reals(rng, count)}
    if rng.random() < 0.5:
        case = ml("LinearRegressor", floats(rng, 5, FEATURES), attributes | {"targets": count})
    else:
        attributes |= labels(rng, max(count, 2), "classlabels_ints")
        x = numbers(rng, pick(rng, *NUMBERS), *pick(rng, [], [5]), FEATURES)
        case = ml("LinearClassifier", x, attributes)
        if count == 1:
            # onnxruntime does not transform a score that two classes share.
            attributes["post_transform"] = transform = pick(rng, "NONE", "LOGISTIC", "SOFTMAX")
            if transform != "NONE":
                return replace(case, inputs=[floats(rng, 5, FEATURES)], oracle=reference)
            return case
    return transformed(rng, case, count == 1)


def support_vectors(rng: Rng, count: int) -> Attributes:
    return {
        "kernel_type": pick(rng, "LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [rng.uniform(0.1, 0.4), rng.random(), pick(rng, 2.0, 3.0)],
        "support_vectors": reals(rng, count * FEATURES),
    }


def svm_regressor(rng: Rng) -> Case:
    count = pick(rng, 0, 1, 4)
    attributes = {"n_supports": count, "one_class": pick(rng, 0, 0, 1), "rho": reals(rng, 1)}
    attributes |= {"coefficients": reals(rng, count or FEATURES), "kernel_params": [0.0] * 3}
    attributes |= support_vectors(rng, count) if count else {}
    return transformed(rng, ml("SVMRegressor", floats(rng, 5, FEATURES), attributes), True)


def svm_classifier(rng: Rng) -> Case:
    kind = pick(rng, "linear", "votes", "probabilities")
    # Of two linear scores, onnxruntime picks the second whenever either is positive.
    classes = pick(rng, 3, 4) if kind == "linear" else pick(rng, 2, 3, 4)
    counts, pairs = ints(rng, 1, 3, classes), classes * (classes - 1) // 2
    attributes = labels(rng, classes, "classlabels_ints") | {"kernel_params": [0.0] * 3}
    if kind == "linear":
        attributes |= {"coefficients": reals(rng, classes * FEATURES), "rho": reals(rng, 1) * classes}
    else:
        attributes |= support_vectors(rng, sum(counts)) | {"vectors_per_class": counts}
        attributes |= {"coefficients": reals(rng, (classes - 1) * sum(counts)), "rho": reals(rng, pairs)}
    case = ml("SVMClassifier", numbers(rng, pick(rng, *NUMBERS), 5, FEATURES), attributes)
    if kind == "probabilities":
        case.attributes |= {"prob_a": reals(rng, pairs), "prob_b": reals(rng, pairs)}
        return case
    return transformed(rng, case, kind == "votes" and classes == 2)


def tree_input(rng: Rng, dtype: type) -> np.ndarray:
    x = numbers(rng, dtype, 8, FEATURES)
    return np.where(x == 2, np.nan, x) if x.dtype.kind == "f" else x


def condition(rng: Rng, mode: int) -> Attributes:
    # For onnxruntime NaN is always unequal, whichever branch missing values should take.
    tracks = 1 if MODES[mode:][:1] == ["BRANCH_NEQ"] else pick(rng, 0, 1)
    return {"featureids": int(rng.integers(FEATURES)), "missing_value_tracks_true": tracks}


def by_column(prefix: str, rows: list[Attributes]) -> Attributes:
    return {f"{prefix}_{name}": [row[name] for row in rows] for name in rows[0]}


def weight(rng: Rng) -> float:
    """Sums of these are exact, and rarely tie."""
    return float(rng.integers(-4096, 4096) * 2 + 1) / 8192


def old_trees(rng: Rng, prefix: str, targets: list[int], signed: bool = True) -> Attributes:
    nodes: list[Attributes] = []
    votes: list[Attributes] = []

    def grow(tree: int, depth: int) -> int:
        number, mode = sum(node["treeids"] == tree for node in nodes), int(rng.integers(6))
        node = {"treeids": tree, "nodeids": number, "modes": "LEAF", "truenodeids": 0, "falsenodeids": 0}
        node |= condition(rng, mode) | {"values": float(numbers(rng, np.float32, 1)[0])}
        nodes.append(node)
        if depth > 0 and rng.random() < 0.8:
            node |= {"modes": MODES[mode], "truenodeids": grow(tree, depth - 1)}
            node["falsenodeids"] = grow(tree, depth - 1)
            return number
        for target in targets:
            value = weight(rng) if signed else abs(weight(rng)) / 2
            votes.append({"treeids": tree, "nodeids": number, "ids": target, "weights": value})
        return number

    for tree in range(pick(rng, 1, 2, 4)):
        grow(tree, 3)
    return by_column("nodes", nodes) | by_column(prefix, votes)


def tree_regressor(rng: Rng) -> Case:
    count, opset, dtype = pick(rng, 1, 2, 3), pick(rng, 1, 3), pick(rng, np.float32, np.float64)
    attributes = old_trees(rng, "target", list(range(count))) | {"n_targets": count}
    attributes["aggregate_function"] = pick(rng, "AVERAGE", "SUM", "MIN", "MAX")
    attributes |= pick(rng, {}, {"base_values": [weight(rng) for _ in range(count)]})
    if opset == 3 and dtype is np.float64:
        for name in {"nodes_values", "target_weights", "base_values"} & set(attributes):
            attributes[f"{name}_as_tensor"] = numpy_helper.from_array(np.array(attributes.pop(name)))
    case = ml("TreeEnsembleRegressor", tree_input(rng, dtype), attributes, opset)
    return transformed(rng, case, count == 1)


def tree_classifier(rng: Rng) -> Case:
    scores, signed = pick(rng, 1, 1, 2, 3, 4), rng.random() < 0.5
    attributes = old_trees(rng, "class", list(range(scores)), signed)
    attributes |= labels(rng, max(scores, 2), "classlabels_int64s")
    attributes |= pick(rng, {}, {"base_values": [weight(rng) for _ in range(scores)]})
    case = ml("TreeEnsembleClassifier", tree_input(rng, pick(rng, *NUMBERS)), attributes, pick(rng, 1, 3))
    if scores == 1:
        # These are the forms that converters write for forests and for boosted trees.
        is_margin = min(attributes["class_weights"]) < 0
        attributes["post_transform"] = pick(rng, "NONE", "LOGISTIC") if is_margin else "NONE"
        return case
    if scores == 2:
        # With two scores, onnxruntime ignores the labels and the first score.
        attributes["post_transform"] = pick(rng, "NONE", "LOGISTIC", "SOFTMAX")
        return replace(case, oracle=reference)
    return transformed(rng, case, False)


def tree_ensemble(rng: Rng) -> Case:
    count, dtype = pick(rng, 1, 2, 3), pick(rng, np.float32, np.float64)
    nodes: list[Attributes] = []
    leaves: list[Attributes] = []
    members: list[float] = []

    def grow(depth: int) -> int:
        number, mode = len(nodes), int(rng.integers(7))
        node = condition(rng, mode) | {"modes": mode, "splits": numbers(rng, dtype, 1)[0]}
        nodes.append(node)
        if mode == 6:
            members.extend([*(rng.permutation(4)[: pick(rng, 1, 3)] - 2), np.nan])
        for side in ("true", "false"):
            is_leaf = depth == 0 or rng.random() < 0.3
            node[f"{side}leafs"] = int(is_leaf)
            node[f"{side}nodeids"] = len(leaves) if is_leaf else grow(depth - 1)
            if is_leaf:
                leaves.append({"targetids": int(rng.integers(count)), "weights": weight(rng)})
        return number

    attributes: Attributes = {"tree_roots": [grow(2) for _ in range(pick(rng, 1, 3))], "n_targets": count}
    attributes |= by_column("nodes", nodes) | by_column("leaf", leaves)
    attributes |= {"membership_values": members} if members else {}
    for name in {"nodes_modes", "nodes_splits", "leaf_weights", "membership_values"} & set(attributes):
        array = np.array(attributes[name], np.uint8 if name == "nodes_modes" else dtype)
        attributes[name] = numpy_helper.from_array(array)
    attributes["aggregate_function"] = pick(rng, 0, 1, 2, 3)
    # onnxruntime's sets hold integers, and it truncates what it looks up in them.
    x = np.floor(tree_input(rng, dtype)) if members else tree_input(rng, dtype)
    return transformed(rng, ml("TreeEnsemble", x, attributes, 5), count == 1)


def tf_idf(rng: Rng) -> Case:
    dtype, least = pick(rng, str, np.int32, np.int64), pick(rng, 1, 2, 3)
    levels = [rng.permutation(list(product(range(3), repeat=n)))[: pick(rng, 1, 3, 9)] for n in (1, 2, 3)]
    pool, count = np.concatenate([level.ravel() for level in levels]), sum(map(len, levels))
    attributes = {
        "mode": pick(rng, "TF", "IDF", "TFIDF"),
        "min_gram_length": least,
        "max_gram_length": int(rng.integers(least, 4)),
        "max_skip_count": pick(rng, 0, 1, 5),
        "ngram_counts": [0, levels[0].size, levels[0].size + levels[1].size],
        "ngram_indexes": rng.permutation(count).tolist(),
        "pool_strings" if dtype is str else "pool_int64s": as_type(pool, dtype).tolist(),
    } | pick(rng, {}, {"weights": reals(rng, count)})
    x = rng.integers(0, 4, [*pick(rng, [], [3]), pick(rng, 1, 2, 12)])
    return Case("TfIdfVectorizer", [as_type(x, dtype)], attributes)


PREPARATION = [rescaling, columns, categories, label_encoder, from_map, zip_map, tf_idf]
MODELS = [linear, svm_regressor, svm_classifier, tree_regressor, tree_classifier, tree_ensemble]

if __name__ == "__main__":
    sys.exit(judge("ml", [*PREPARATION, *MODELS], cases_each=120))

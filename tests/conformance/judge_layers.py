#!/usr/bin/env python3
"""Judge the recurrent and normalisation operators, with their attributes in combination.

Usage: judge_layers.py
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from differential import Arrays, Case, Rng, judge, onnxruntime
from draws import coin, ints, pick

# Which of the parameters alpha and beta each function takes. ThresholdedRelu is left out, since
# rounding can move a value across its jump.
FUNCTIONS = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "Softsign": 0, "Softplus": 0}
FUNCTIONS |= {"LeakyRelu": 1, "Elu": 1, "Affine": 2, "ScaledTanh": 2, "HardSigmoid": 2}


def floats(rng: Rng, *shape: int) -> np.ndarray:
    """Small, so that unbounded gates do not blow up."""
    return rng.uniform(-1, 1, shape).astype(np.float32)


def onnxruntime_transposed(case: Case) -> Arrays:
    """onnxruntime has no `layout = 1`, so it is given the same data with time first."""
    inputs = [x.swapaxes(0, 1) if x is not None and k in (0, 5, 6) else x for k, x in enumerate(case.inputs)]
    y, *states = onnxruntime(replace(case, inputs=inputs, attributes=case.attributes | {"layout": 0}))
    return [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]


def recurrent(rng: Rng, op: str, gates: int, functions: int, **flags: int) -> Case:
    length, batch, features, size = ints(rng, 1, 5, 4)
    direction = pick(rng, "forward", "reverse", "bidirectional")
    sweeps = 2 if direction == "bidirectional" else 1
    attributes: dict[str, Any] = {"direction": direction, "hidden_size": size, **flags}
    if coin(rng):
        attributes["clip"] = float(rng.uniform(0.2, 1.5))
    if coin(rng):
        names = [str(name) for name in rng.choice(list(FUNCTIONS), functions * sweeps)]
        # onnxruntime's RNN wants an alpha and a beta for every function, used or not.
        if op == "RNN":
            names = names[:1] * sweeps
        attributes["activations"] = names
        for needed, name in enumerate(["activation_alpha", "activation_beta"], 1):
            if count := sum(FUNCTIONS[function] >= needed for function in names):
                attributes[name] = rng.uniform(0.1, 0.7, count).tolist()
    opset = pick(rng, 7, 14, 22)
    batch_first = opset > 7 and coin(rng)
    state = (batch, sweeps, size) if batch_first else (sweeps, batch, size)
    optional = [
        floats(rng, sweeps, 2 * gates * size),
        rng.integers(0, length + 1, batch).astype(np.int32),
        floats(rng, *state),
        *([floats(rng, *state), floats(rng, sweeps, 3 * size)] if op == "LSTM" else []),
    ]
    inputs = [
        floats(rng, *((batch, length) if batch_first else (length, batch)), features),
        floats(rng, sweeps, gates * size, features),
        floats(rng, sweeps, gates * size, size),
        *(x if coin(rng) else None for x in optional),
    ]
    case = Case(op, inputs, attributes, outputs=3 if op == "LSTM" else 2, opset=opset)
    if batch_first:
        return replace(case, attributes=attributes | {"layout": 1}, oracle=onnxruntime_transposed)
    return case


def rnn(rng: Rng) -> Case:
    return recurrent(rng, "RNN", 1, 1)


def gru(rng: Rng) -> Case:
    return recurrent(rng, "GRU", 3, 2, linear_before_reset=int(coin(rng)))


def lstm(rng: Rng) -> Case:
    return recurrent(rng, "LSTM", 4, 3, input_forget=int(coin(rng)))


def epsilon(rng: Rng) -> dict[str, Any]:
    return {"epsilon": float(rng.uniform(0.01, 0.5))}


def layer_norm(rng: Rng) -> Case:
    shape = [*ints(rng, 1, 5, int(rng.integers(3))), int(rng.integers(2, 70))]
    axis = int(rng.integers(-len(shape), len(shape)))
    inputs = [floats(rng, *shape) + 3, floats(rng, *shape[axis:]), floats(rng, *shape[axis:])]
    attributes = epsilon(rng) | {"axis": axis}
    if coin(rng):
        return Case("RMSNormalization", inputs[:2], attributes, opset=23)
    return Case("LayerNormalization", inputs[: 2 + coin(rng)], attributes, int(rng.integers(1, 4)))


def batch_norm(rng: Rng) -> Case:
    shape = ints(rng, 1, 5, int(rng.integers(2, 6)))
    opset, attributes = pick(rng, 7, 7, 9, 14, 15), epsilon(rng)
    if opset == 7:
        attributes["spatial"] = int(coin(rng))
    trains = opset >= 14 and coin(rng)
    if trains:
        attributes |= {"training_mode": 1, "momentum": float(rng.uniform())}
    own = shape[1:2] if attributes.get("spatial", 1) else shape[1:]
    inputs = [floats(rng, *shape), *(floats(rng, *own) + 1 for _ in range(4))]
    return Case("BatchNormalization", inputs, attributes, 3 if trains else 1, opset)


def group_norm(rng: Rng) -> Case:
    batch, groups, members, *rest = ints(rng, 1, 5, int(rng.integers(4, 7)))
    channels = groups * members
    inputs = [floats(rng, batch, channels, *rest), floats(rng, channels), floats(rng, channels)]
    if coin(rng):
        return Case("InstanceNormalization", inputs, epsilon(rng))
    return Case("GroupNormalization", inputs, epsilon(rng) | {"num_groups": groups})


def other_norms(rng: Rng) -> Case:
    x = floats(rng, *ints(rng, 3, 5, 4))
    options: dict[str, dict[str, Any]] = {
        "LpNormalization": {"axis": int(rng.integers(-4, 4)), "p": int(rng.integers(1, 3))},
        "MeanVarianceNormalization": {"axes": sorted(rng.choice(4, 2, replace=False).tolist())},
        "LRN": {"size": pick(rng, 1, 3, 5), "alpha": 0.8, "beta": 0.6, "bias": 0.5},
    }
    op = pick(rng, *options)
    return Case(op, [x], options[op], opset=13)


if __name__ == "__main__":
    generators = [rnn, gru, lstm, layer_norm, batch_norm, group_norm, other_norms]
    sys.exit(judge("layers", generators, cases_each=50))

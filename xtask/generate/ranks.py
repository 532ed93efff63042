"""The ranks of inputs, which the schemas give only in prose."""

from onnx.defs import OpSchema

REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")

# For each variant of `Rank`, the inputs of each operator. An input that is not listed either takes
# every rank, as Unsqueeze's `axes` does a scalar, or gives each its own meaning, as indices do.
RANKS = {
    "List": {
        "CenterCropPad": "shape",
        "Col2Im": "image_shape block_shape",
        "ConstantOfShape": "input",
        "Expand": "shape",
        "Pad": "axes",
        **{f"Reduce{name}": "axes" for name in REDUCTIONS},
        "Reshape": "shape",
        "Resize": "scales sizes",
        "Slice": "starts ends axes steps",
        "Split": "split",
        "Squeeze": "axes",
        "Tile": "repeats",
        "TopK": "K",
    },
    "Vector": {
        "Attention": "nonpad_kv_seqlen",
        "BatchNormalization": "scale B input_mean input_var",
        "CausalConvWithState": "bias",
        "Compress": "condition",
        "Conv": "B",
        "ConvTranspose": "B",
        "DeformConv": "B",
        "GRU": "sequence_lens",
        "GroupNormalization": "scale bias",
        "InstanceNormalization": "scale B",
        "LSTM": "sequence_lens",
        "NegativeLogLikelihoodLoss": "weight",
        "QLinearConv": "B",
        "RNN": "sequence_lens",
        "ReverseSequence": "sequence_lens",
        "RoiAlign": "batch_indices",
        "SoftmaxCrossEntropyLoss": "weights",
        "TensorScatter": "write_indices",
    },
    "Scalar": {
        "Dropout": "ratio training_mode",
        "STFT": "frame_length",
    },
    "ScalarIfConstant": {
        "BlackmanWindow": "size",
        "DFT": "dft_length axis",
        "HammingWindow": "size",
        "HannWindow": "size",
        "MelWeightMatrix": "num_mel_bins dft_length",
        "Range": "start limit delta",
        "Unpack": "count",
    },
    "ScalarOrList": {
        "Clip": "min max",
        "ConvInteger": "x_zero_point w_zero_point",
        "CumProd": "axis",
        "CumSum": "axis",
        "OneHot": "depth",
        "QLinearConv": "x_scale x_zero_point w_scale w_zero_point y_scale y_zero_point",
        "QLinearMatMul": "y_scale y_zero_point",
        "STFT": "frame_step",
        "Trilu": "k",
    },
}


def ranked(schema: OpSchema, position: int) -> str:
    """The call on `Invocation` that fits this input's rank, if it needs one."""
    names = [formal.name for formal in schema.inputs]
    for rank, operators in RANKS.items():
        listed = operators.get(schema.name, "").split()
        assert set(listed) <= set(names), f"{schema.name} lacks one of the inputs {listed}"
        if names[position] in listed:
            return f".ranked({position}, Rank::{rank})"
    return ""

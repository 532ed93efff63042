//! The kinds of operator that share a colour.

use crate::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    /// Products with weights: convolutions, matrix products, attention and recurrent layers.
    Layer,
    Activation,
    Normalization,
    /// Pooling too.
    Reduction,
    Arithmetic,
    Logic,
    /// Shapes, indexing and all else that only moves elements.
    Movement,
    Conversion,
    Control,
    /// A call of one of the model's functions.
    Call,
    Other,
}

impl Family {
    /// In the order of the variants. White text on each has a contrast of at least 4.5 to 1.
    pub(super) const COLOURS: [(Self, &str); 11] = [
        (Self::Layer, "#2b62b8"),
        (Self::Activation, "#bf4430"),
        (Self::Normalization, "#1f7f5c"),
        (Self::Reduction, "#147a8f"),
        (Self::Arithmetic, "#6b52b5"),
        (Self::Logic, "#ad3f80"),
        (Self::Movement, "#8a6a3b"),
        (Self::Conversion, "#5f7a1f"),
        (Self::Control, "#b35c00"),
        (Self::Call, "#3d4a8f"),
        (Self::Other, "#626c78"),
    ];

    pub(super) fn colour(self) -> &'static str {
        Self::COLOURS[self as usize].1
    }

    pub(super) fn of(op: Op) -> Self {
        use Op::*;
        let has = |part| op.name().contains(part);
        match op {
            If | Loop | Scan | SequenceMap => Self::Control,
            Gemm | Einsum | GRU | LSTM | RNN => Self::Layer,
            Celu | Clip | Elu | GeGLU | Gelu | HardSigmoid | HardSwish | Hardmax | LeakyRelu
            | LogSoftmax | Mish | PRelu | Relu | Selu | Shrink | Sigmoid | Softmax | Softplus
            | Softsign | SwiGLU | Swish | Tanh | ThresholdedRelu => Self::Activation,
            LRN | Dropout => Self::Normalization,
            ArgMax | ArgMin | CumProd | CumSum | LogCumSumExp | MaxUnpool | TopK => Self::Reduction,
            Abs | Acos | Acosh | Add | Asin | Asinh | Atan | Atanh | Ceil | Cos | Cosh | Det
            | Div | Erf | Exp | Floor | Log | Max | Mean | Min | Mod | Mul | Neg | Pow
            | Reciprocal | Round | Sign | Sin | Sinh | Sqrt | Sub | Sum | Tan => Self::Arithmetic,
            And | BitShift | Equal | Greater | GreaterOrEqual | IsInf | IsNaN | Less
            | LessOrEqual | Not | Or | Where | Xor => Self::Logic,
            CenterCropPad | Compress | Concat | DepthToSpace | Expand | Flatten | Pad | Reshape
            | Resize | Shape | Size | Slice | SpaceToDepth | Split | Squeeze | Tile | Transpose
            | Trilu | Unsqueeze | Upsample => Self::Movement,
            Pack | Unpack => Self::Conversion,
            _ if has("Conv") || has("MatMul") || has("Attention") => Self::Layer,
            _ if has("Normalization") => Self::Normalization,
            _ if has("Reduce") || has("Pool") => Self::Reduction,
            _ if has("Bitwise") => Self::Logic,
            _ if has("Gather") || has("Scatter") || has("Sequence") => Self::Movement,
            _ if has("Cast") || has("uantize") => Self::Conversion,
            _ => Self::Other,
        }
    }
}

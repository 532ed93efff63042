//! What kind of work an operator does, as far as rewrites need to know.

use super::Op::{self, *};

impl Op {
    /// Whether each element of its one result depends only on the elements at that position in its
    /// inputs, which broadcast.
    #[rustfmt::skip]
    pub fn is_elementwise(self) -> bool {
        self.is_commutative() || matches!(
            self,
            Abs | Acos | Acosh | Asin | Asinh | Atan | Atanh | BitShift | BitwiseNot | Cast | Ceil
                | Celu | Clip | Cos | Cosh | Div | Elu | Erf | Exp | Expm1 | Floor | Gelu | Greater
                | GreaterOrEqual | HardSigmoid | HardSwish | Identity | IsInf | IsNaN | LeakyRelu
                | Less | LessOrEqual | Log | Log1p | Mish | Mod | Neg | Not | PRelu | Pow
                | Reciprocal | Relu | Round | Selu | Shrink | Sigmoid | Sign | Sin | Sinh | Softplus
                | Softsign | Sqrt | Sub | Swish | Tan | Tanh | ThresholdedRelu | Where
        )
    }

    /// Whether its inputs may come in any order.
    #[rustfmt::skip]
    pub fn is_commutative(self) -> bool {
        matches!(
            self,
            Add | And | BitwiseAnd | BitwiseOr | BitwiseXor | Equal | Max | Mean | Min | Mul | Or
                | Sum | Xor
        )
    }

    /// Whether each element of its results is a copy of one in its inputs.
    #[rustfmt::skip]
    pub fn only_moves(self) -> bool {
        matches!(
            self,
            Compress | Concat | DepthToSpace | Expand | Flatten | Gather | GatherElements | GatherND
                | Identity | Pad | Reshape | ReverseSequence | Slice | SpaceToDepth | Split
                | Squeeze | Tile | Transpose | Trilu | Unsqueeze | Where
        )
    }

    /// Whether it makes, takes or computes with quantised numbers.
    pub fn is_quantized(self) -> bool {
        let marks = ["Quantize", "Dequantize", "QLinear", "QGemm", "Integer", "NBits"];
        marks.iter().any(|mark| self.name().contains(mark))
    }

    /// Whether it is one of the `Reduce` family.
    pub fn is_reduction(self) -> bool {
        self.name().starts_with("Reduce")
    }
}

//! The uses of operators on which runtimes disagree.
//!
//! A rewrite of a file must keep what the user's runtime does, so it neither computes such a node
//! nor relies on what is disputed. `docs/optimizing.md` lists the same cases.

use super::{Fact, Slide, misjudged_axes};
use crate::ir::Operation;
use crate::schema::ML_DOMAIN;
use crate::{Array, DataType, Op};

/// From this opset on, the standard drops a pool's window that would start in the end's padding.
/// Runtimes always did, but ONNX's shape inference did not.
pub const OPSET_WITH_SETTLED_POOLS: i64 = 22;

/// Above this, `f64` lacks some integers.
const EXACT_IN_F64: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// How much of a node's results is in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispute {
    Elements,
    Sizes,
    Rank,
}

impl Dispute {
    /// What holds of a result in every runtime.
    pub fn agreed(self, result: &Fact) -> Fact {
        Fact::from(match self {
            Self::Elements => result.ty.clone(),
            Self::Sizes => result.ty.without_sizes(),
            Self::Rank => result.ty.without_shapes(),
        })
    }
}

/// For a node that has passed its shape rule, and that its file has in `opset`.
pub fn dispute(operation: Operation<'_>, inputs: &[Option<&Fact>], opset: i64) -> Option<Dispute> {
    use Op::*;
    let node = Use { operation, inputs };
    let is_empty = |position| node.input(position).shape().element_count().fixed() == Some(0);
    match operation.op {
        Slice if node.slices_back_to_the_largest_end() => Some(Dispute::Sizes),
        AveragePool | LpPool | MaxPool if node.pools_in_doubt(opset) => Some(Dispute::Sizes),
        Resize if misjudged_axes(&operation, node.input(0).shape(), node.input(2)).is_some() => {
            Some(Dispute::Sizes)
        }
        Squeeze if is_empty(1) => Some(Dispute::Rank),
        NonZero if node.input(0).rank() == Some(0) => Some(Dispute::Sizes),
        _ if inputs.iter().flatten().all(|input| input.constant().is_some()) => {
            node.has_disputed_elements().then_some(Dispute::Elements)
        }
        _ => None,
    }
}

struct Use<'a> {
    operation: Operation<'a>,
    inputs: &'a [Option<&'a Fact>],
}

impl Use<'_> {
    fn input(&self, position: usize) -> &Fact {
        self.inputs.get(position).copied().flatten().unwrap_or(Fact::nothing())
    }

    /// The elements of a constant of real numbers.
    fn numbers(&self, position: usize) -> Vec<f64> {
        self.input(position).constant().and_then(|array| array.to_f64s().ok()).unwrap_or_default()
    }

    /// onnxruntime takes such an end for "past the first element".
    fn slices_back_to_the_largest_end(&self) -> bool {
        let (Some(ends), Some(steps)) = (self.input(2).sizes(), self.input(4).sizes()) else {
            return false;
        };
        ends.iter().zip(&steps).any(|(end, step)| {
            !step.is_at_least(0) && [Some(i32::MAX.into()), Some(i64::MAX)].contains(&end.fixed())
        })
    }

    fn pools_in_doubt(&self, opset: i64) -> bool {
        let (operation, shape) = (&self.operation, self.input(0).shape());
        let is_automatic = operation.optional_string("auto_pad") != Some("NOTSET");
        let is_in_doubt = |(axis, slide): (i64, Slide)| match is_automatic {
            true => {
                operation.flag("ceil_mode") && slide.stride > 1
                    || slide.keeps_size() && slide.dilation > 1
            }
            false => {
                opset < OPSET_WITH_SETTLED_POOLS
                    && slide.drops_last_window(&shape.dim(axis)) == Some(true)
            }
        };
        (2..).zip(Slide::declared(operation).unwrap_or_default()).any(is_in_doubt)
    }

    /// For a node whose inputs are all constants.
    fn has_disputed_elements(&self) -> bool {
        use Op::*;
        let Some(first) = self.input(0).constant() else { return false };
        let is_integer = first.dtype().is_integer();
        match self.operation.op {
            Cast => {
                self.operation.dtype("to").is_ok_and(|to| self.casts_in_doubt(first.dtype(), to))
            }
            CastLike => {
                self.input(1).dtype().is_some_and(|to| self.casts_in_doubt(first.dtype(), to))
            }
            // These only move their elements, or follow IEEE 754.
            Abs | Add | Concat | ConstantOfShape | Equal | Expand | Flatten | Gather
            | GatherElements | GatherND | Greater | GreaterOrEqual | Identity | IsInf | IsNaN
            | Less | LessOrEqual | Mul | Neg | Reciprocal | Reshape | Shape | Size | Slice
            | Split | Squeeze | Sub | Tile | Transpose | Trilu | Unsqueeze | Where | Div | Pad => {
                false
            }
            Resize => self.has_special_floats() || !self.only_repeats_elements(),
            Range => {
                !is_integer && (0..3).flat_map(|at| self.numbers(at)).any(|x| x.fract() != 0.0)
            }
            ReduceMean if first.is_empty() => true,
            Pow | ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMean
            | ReduceProd | ReduceSum | ReduceSumSquare
                if is_integer =>
            {
                !self.integers_stay_exact(first.dtype())
            }
            TopK if !self.operation.flag("sorted") => true,
            ConvInteger | MatMulInteger | QLinearConv | QLinearMatMul => true,
            StringNormalizer | StringSplit => true,
            op if op.domain() == ML_DOMAIN => true,
            _ => first.is_empty() || self.has_special_floats(),
        }
    }

    /// Runtimes order NaN differently, and their approximations treat infinities differently.
    fn has_special_floats(&self) -> bool {
        let is_float = |at: &usize| self.input(*at).dtype().is_some_and(DataType::is_float);
        let elements = (0..self.inputs.len()).filter(is_float).flat_map(|at| self.numbers(at));
        let parameters = self
            .operation
            .attributes
            .iter()
            .filter_map(|it| self.operation.optional_float(&it.name));
        elements.chain(parameters.map(f64::from)).any(|number| !number.is_finite())
    }

    fn casts_in_doubt(&self, from: DataType, to: DataType) -> bool {
        let survives = |x: f64| {
            let back = Array::scalar(x).cast(to).and_then(|it| it.to_f64s());
            back.is_ok_and(|back| back == [x.trunc()])
        };
        match (from, to) {
            _ if from == to => false,
            (DataType::String, _) => true,
            (_, DataType::String) => !from.is_integer(),
            _ => from.is_float() && to.is_integer() && !self.numbers(0).into_iter().all(survives),
        }
    }

    /// Whether a Resize copies each element a whole number of times.
    fn only_repeats_elements(&self) -> bool {
        let (is, scales) =
            (|name, value| self.operation.optional_string(name) == Some(value), self.numbers(2));
        is("mode", "nearest")
            && is("coordinate_transformation_mode", "asymmetric")
            && is("nearest_mode", "floor")
            && !scales.is_empty()
            && scales.iter().all(|scale| scale.fract() == 0.0)
    }

    /// onnxruntime computes these through `f64`, and saturates where others wrap.
    fn integers_stay_exact(&self, dtype: DataType) -> bool {
        let sizes = self.numbers(0).into_iter().map(f64::abs);
        let largest = match self.operation.op {
            Op::Pow if self.numbers(1).iter().any(|&it| it < 0.0 || it.fract() != 0.0) => {
                return false;
            }
            Op::Pow => {
                sizes.fold(1.0, f64::max).powf(self.numbers(1).into_iter().fold(0.0, f64::max))
            }
            Op::ReduceProd => sizes.map(|size| size.max(1.0)).product(),
            Op::ReduceL2 | Op::ReduceSumSquare => sizes.map(|size| size * size).sum(),
            Op::ReduceLogSum | Op::ReduceLogSumExp => return false,
            _ => sizes.sum(),
        };
        largest < if dtype.bits() == Some(64) { EXACT_IN_F64 } else { i32::MAX.into() }
    }
}

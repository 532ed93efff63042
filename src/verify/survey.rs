//! What a run of the graph says about how far rounding can move its outputs.

use onnxdsl_core::compare::{Bound, typical_magnitude};
use onnxdsl_core::ir::Node;
use onnxdsl_core::{DataType, Name, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::message::Maker;
use super::traced::TracedModel;

/// A sum that is this many times smaller than its terms has cancelled.
const CANCELLATION: f64 = 4.0;

/// The latest value under each name.
pub(super) type Values = FxHashMap<Name, Value>;

pub(super) struct Survey {
    /// The coarsest float type that a node computes.
    pub(super) precision: DataType,
    /// The size of the largest terms that cancel.
    pub(super) cancelled: f64,
    /// The nodes that make something discrete of computed floats, once for each line.
    pub(super) decisions: Vec<Maker>,
}

impl Survey {
    pub(super) fn of(traced: &TracedModel<'_>) -> Result<Self> {
        let mut survey = Self { precision: DataType::F64, cancelled: 0.0, decisions: Vec::new() };
        let given: Values = traced.constants().into_iter().chain(traced.inputs.to_vec()).collect();
        let mut values = given.clone();
        traced.watch(&mut |node, name, value| {
            values.insert(name.into(), value.clone());
            let Value::Tensor(result) = value else { return };
            survey.precision = Bound::coarser(survey.precision, result.dtype());
            survey.cancelled = survey.cancelled.max(cancelled_terms(node, &values, value));
            let is_computed_float = |name: &Name| {
                let dtype = values.get(name).and_then(|value| value.ty().dtype());
                dtype.is_some_and(Bound::rounds) && !given.contains_key(name)
            };
            if is_discrete(node, result.dtype())
                && node.inputs.iter().any(is_computed_float)
                && !survey.decisions.contains(&Maker::of(node))
            {
                survey.decisions.push(Maker::of(node));
            }
        })?;
        Ok(survey)
    }
}

fn is_discrete(node: &Node, result: DataType) -> bool {
    match node.op() {
        Some(Op::Ceil | Op::Floor | Op::Hardmax | Op::Mod | Op::Round | Op::Sign) => true,
        Some(Op::Shape | Op::Size) => false,
        _ => !Bound::rounds(result) && node.subgraphs().next().is_none(),
    }
}

/// The size of the terms that `node` adds, if `result` is much smaller. Otherwise zero.
pub(super) fn cancelled_terms(node: &Node, values: &Values, result: &Value) -> f64 {
    use Op::*;
    let Value::Tensor(result) = result else { return 0.0 };
    let arrays = node.inputs.iter().filter_map(|name| values.get(name)?.as_tensor().ok());
    let operands = arrays.filter(|array| Bound::rounds(array.dtype())).map(typical_magnitude);
    let terms = match node.op() {
        // The smaller counts, since only terms of one size can cancel.
        Some(Add | Mean | Sub | Sum) => operands.reduce(f64::min),
        Some(AveragePool | CumSum | DFT | GlobalAveragePool | ReduceMean | ReduceSum) => {
            operands.reduce(f64::min)
        }
        Some(Conv | ConvTranspose | Einsum | Gemm | MatMul) => {
            operands.take(2).reduce(|a, b| a * b)
        }
        _ => None,
    };
    terms.filter(|&terms| terms > CANCELLATION * typical_magnitude(result)).unwrap_or(0.0)
}

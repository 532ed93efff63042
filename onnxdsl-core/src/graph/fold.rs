//! The constant folder: what is computed ahead of time, in an export and by the optimiser.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{NodeId, ValueId, WorkGraph};
use crate::infer::Fact;
use crate::ir::Operation;
use crate::{Array, Op, Result, Type, Value};

/// Runs an operator of the newest opset on data.
pub type Evaluate = fn(Operation<'_>, &mut [Option<Value>]) -> Result<SmallVec<[Value; 1]>>;

#[derive(Clone, Copy)]
pub struct Folder(pub Evaluate);

impl Folder {
    /// The results of an operation, if they are known now and belong in the file.
    ///
    /// `results` is what inference says of them. `inputs` gives the data if all of it is constant,
    /// and the room that folding frees.
    pub fn fold(
        self,
        operation: Operation<'_>,
        results: &[Fact],
        inputs: impl FnOnce() -> Option<(Vec<Option<Value>>, Budget)>,
    ) -> Result<Option<SmallVec<[Value; 1]>>> {
        if must_stay(operation.op) {
            return Ok(None);
        }
        if let known @ Some(_) =
            results.iter().map(|it| Some(it.constant()?.clone().into())).collect()
        {
            return Ok(known);
        }
        let Some((mut data, budget)) = inputs() else { return Ok(None) };
        if !budget.allows(results.iter().map(|fact| bytes(&fact.ty))) {
            return Ok(None);
        }
        let values = (self.0)(operation, &mut data)?;
        // Some sizes are known only now.
        Ok(budget.allows(values.iter().map(|value| bytes(&value.ty()))).then_some(values))
    }

    /// Computes `results` through those of `steps` that they need. The steps are in order, and read
    /// only each other's results and stored constants.
    ///
    /// `None` if a step fails, which may lie in a branch that is never taken, or if `is_too_large`
    /// holds of a value on the way.
    pub fn compute(
        self,
        graph: &WorkGraph,
        steps: &[NodeId],
        results: &[ValueId],
        is_too_large: impl Fn(ValueId) -> bool,
    ) -> Option<Vec<Array>> {
        let mut reads: FxHashMap<_, usize> = results.iter().map(|&value| (value, 1)).collect();
        let mut needed = Vec::new();
        for &node in steps.iter().rev() {
            if graph[node].results.iter().any(|result| reads.contains_key(result)) {
                (!graph[node].results.iter().any(|&result| is_too_large(result))).then_some(())?;
                graph[node]
                    .inputs
                    .iter()
                    .flatten()
                    .for_each(|&it| *reads.entry(it).or_default() += 1);
                needed.push(node);
            }
        }
        let mut values = FxHashMap::<ValueId, Value>::default();
        // The last reader takes a value, so that its memory is freed or used again.
        let mut take = |value: ValueId, values: &mut FxHashMap<ValueId, Value>| {
            let left = reads.get_mut(&value)?;
            *left -= 1;
            let made = if *left == 0 { values.remove(&value) } else { values.get(&value).cloned() };
            made.or_else(|| Some(graph[value].stored_constant()?.clone().into()))
        };
        for node in needed.into_iter().rev() {
            let inputs = graph[node].inputs.iter().map(|&input| take(input?, &mut values));
            let outputs = (self.0)(graph.operation(node)?, &mut Vec::from_iter(inputs)).ok()?;
            values.extend(graph[node].results.iter().copied().zip(outputs));
        }
        results.iter().map(|&value| take(value, &mut values)?.into_tensor().ok()).collect()
    }
}

/// Folded results may be this many bytes larger than the inputs that they replace.
pub const ALLOWED_GROWTH: usize = 1024;

/// Random results differ from run to run, and runtimes look for quantisation in the graph. What
/// onnxruntime's own operators give is up to it.
pub fn must_stay(op: Op) -> bool {
    !op.is_standard()
        || matches!(
            op,
            Op::Bernoulli
                | Op::Dropout
                | Op::Multinomial
                | Op::RandomNormal
                | Op::RandomNormalLike
                | Op::RandomUniform
                | Op::RandomUniformLike
                | Op::DequantizeLinear
                | Op::DequantizePacked
                | Op::DynamicQuantizeLinear
                | Op::QuantizeLinear
        )
}

/// How large an operation's results may be without the file growing noticeably.
#[derive(Clone, Copy)]
pub struct Budget(usize);

impl Budget {
    /// For results that take the place of inputs with these [sizes](bytes).
    pub fn replacing(inputs: impl Iterator<Item = usize>) -> Self {
        Self(inputs.fold(ALLOWED_GROWTH, usize::saturating_add))
    }

    pub fn allows(self, results: impl Iterator<Item = usize>) -> bool {
        results.fold(0, usize::saturating_add) <= self.0
    }
}

/// Zero where the size is unknown.
pub fn bytes(ty: &Type) -> usize {
    let count = ty.shape().element_count().fixed().unwrap_or(0) as usize;
    count.saturating_mul(ty.dtype().map_or(0, |dtype| dtype.size_in_memory()))
}

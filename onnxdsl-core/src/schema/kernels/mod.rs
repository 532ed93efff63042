//! The operators and element types that onnxruntime refuses to load on a CPU.

#[rustfmt::skip]
mod generated;

use std::fmt;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::{Op, Schema};
use crate::DataType;

pub const NEWEST_ONNXRUNTIME_OPSET: i64 = 28;

/// Opsets in which onnxruntime does not load an operator with all of its types.
struct Gap {
    op: Op,
    opsets: RangeInclusive<i64>,
    /// What it does load: each entry has a bit for each element type, for each type variable.
    loaded: &'static [&'static [u32]],
}

const fn gap(op: Op, opsets: RangeInclusive<i64>, loaded: &'static [&'static [u32]]) -> Gap {
    Gap { op, opsets, loaded }
}

/// Why onnxruntime refuses a node.
pub struct MissingKernel {
    op: Op,
    opset: i64,
    /// The types to blame. There are none if no type would do.
    dtypes: Vec<DataType>,
}

impl Schema {
    /// For a node of this version at `opset`, whose inputs and outputs have these element types, as
    /// far as they are known.
    pub fn missing_kernel(
        &self,
        opset: i64,
        inputs: impl Iterator<Item = Option<DataType>>,
        outputs: impl Iterator<Item = Option<DataType>>,
    ) -> Option<MissingKernel> {
        let own = &generated::GAPS[generated::GAPS.partition_point(|gap| gap.op < self.op)..];
        let mut own = own.iter().take_while(|gap| gap.op == self.op);
        let Gap { loaded, .. } = own.find(|gap| gap.opsets.contains(&opset))?;

        let inputs =
            inputs.enumerate().filter_map(|(at, dtype)| Some((self.input(at)?.constraint, dtype?)));
        let outputs = outputs
            .enumerate()
            .filter_map(|(at, dtype)| Some((self.output(at)?.constraint, dtype?)));
        let mut bound: SmallVec<[_; 8]> = inputs.chain(outputs).collect();
        // A type that the schema does not allow is a fault of its own.
        bound.retain(|&mut (variable, dtype)| {
            self.constraints[variable].dtypes().any(|it| it == dtype)
        });
        let has = |types: &[u32], &(variable, dtype): &(usize, DataType)| {
            types[variable] >> dtype.code() & 1 == 1
        };
        if loaded.iter().any(|types| bound.iter().all(|it| has(types, it))) {
            return None;
        }
        // Each type may load with others, though not with these.
        let never_loads = |it: &(usize, DataType)| !loaded.iter().any(|types| has(types, it));
        let has_culprit = bound.iter().any(never_loads);
        bound.retain(|it| !loaded.is_empty() && (never_loads(it) || !has_culprit));
        let mut dtypes = Vec::new();
        for (_, dtype) in bound {
            dtypes.extend((!dtypes.contains(&dtype)).then_some(dtype));
        }
        Some(MissingKernel { op: self.op, opset, dtypes })
    }
}

impl fmt::Display for MissingKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "onnxruntime has no CPU kernel for {}", self.op)?;
        match &Vec::from_iter(self.dtypes.iter().map(|dtype| dtype.name()))[..] {
            [] => write!(f, " at opset {}", self.opset),
            names => write!(f, " on {}", names.join(" with ")),
        }
    }
}

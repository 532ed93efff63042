//! Writes through tensors of indices.

use super::arithmetic::same_shape;
use super::gather::{addressed_shape, check_element_indices};
use crate::infer::{Rule, Site};
use crate::ir::Operation;
use crate::{DataType, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Scatter, scatter_elements),
    (Op::ScatterElements, scatter_elements),
    (Op::ScatterND, |site| scatter(site, &addressed_shape(site, 0)?)),
];

/// How an update meets the element that it is written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Replace,
    Add,
    Mul,
    Max,
    Min,
    Mean,
}

impl Reduction {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        use Reduction::{Add, Max, Mean, Min, Mul, Replace};
        if operation.op == Op::Scatter {
            return Ok(Replace);
        }
        let choices = [
            ("none", Replace),
            ("add", Add),
            ("mul", Mul),
            ("max", Max),
            ("min", Min),
            ("mean", Mean),
        ];
        operation.choice("reduction", &choices)
    }

    fn applies_to(self, dtype: DataType) -> bool {
        match self {
            Self::Replace => true,
            Self::Add | Self::Mul => dtype != DataType::String,
            Self::Max | Self::Min => dtype != DataType::String && !dtype.is_complex(),
            Self::Mean => dtype.is_integer() || dtype.is_float(),
        }
    }
}

fn scatter_elements(site: &mut Site<'_>) -> Result<()> {
    check_element_indices(site)?;
    scatter(site, site.shape(1))
}

fn scatter(site: &mut Site<'_>, addressed: &Shape) -> Result<()> {
    let (reduction, updates) = (Reduction::of(site)?, site.shape(2));
    if let (Some(dtype), Some(name)) = (site.input(0).dtype(), site.optional_string("reduction")) {
        ensure!(reduction.applies_to(dtype), "the reduction {name:?} does not apply to {dtype}");
    }
    ensure!(
        updates.unify(addressed).is_ok(),
        "the updates have the shape {updates}, but the indices address {addressed}"
    );
    same_shape(site)
}

//! Products of `f32` matrices.

use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayViewMut2;
use onnxdsl_core::{Array, Result};

use super::blocks::{Start, Strips, Tiled, Workspace};
use super::panels::Panels;
use super::{Matrix, Multiply, Offsets, Product, Right};
use crate::vector::{self, LANES, widest};
use crate::weights::{Key, Patience, Stored, Widening, kept};

/// With fewer columns, most lanes of a vector would be idle.
const FEW_COLUMNS: usize = 12;

impl Multiply for f32 {
    type Panels = Panels;

    fn pack(stack: &Array) -> Result<Option<Arc<Vec<Panels>>>> {
        let (batch, dims) = stack.dims().split_at(stack.rank() - 2);
        // A packed matrix is filled up to whole vectors, both ways.
        if dims[0] < LANES || dims[1] < FEW_COLUMNS || stack.len() > stack.storage_len() {
            return Ok(None);
        }
        let matrices = 0..batch.iter().product();
        let Some(widening) = stack.recipe::<Widening>() else {
            let pack = |index| Panels::of_floats(Matrix::of(stack, stack.buffer()?, index));
            let pack_all = || matrices.clone().map(pack).collect();
            // A model that runs once would only pay for the copy, and one can do without it.
            return Ok(kept(Key::of(stack), Patience::UntilReused, &pack_all).unwrap_or(None));
        };
        let pack = |index| {
            let matrix = widening.matrix(Offsets::of(stack, index));
            match matrix.as_ref().and_then(|matrix| matrix.stored()) {
                Some(Stored::Halves(halves)) => Panels::of_halves(halves).map(Some),
                Some(Stored::Steps(steps)) => Panels::of_steps(&steps),
                None => Ok(None),
            }
        };
        let pack_all = || {
            let all: Result<Option<Vec<_>>> = matrices.clone().map(pack).collect();
            Ok(all?.map(Arc::new))
        };
        kept(Key::of(stack), Patience::None, &pack_all)?
            .map_or_else(pack_all, |it| Ok((*it).clone()))
    }

    fn multiply(
        product: Product<'_, f32>,
        target: ArrayViewMut2<'_, f32>,
        work: &mut Workspace<f32>,
    ) {
        let Product { left, right, bias, period } = product;
        let (right, columns): (&dyn Strips<f32>, _) = match &right {
            Right::Packed(panels, columns) => (*panels, columns.clone()),
            Right::Plain(right) if right.width() < FEW_COLUMNS.min(left.height()) => {
                let start = bias.map(|bias| {
                    |rows: Range<usize>, _, sums: &mut [&mut [f32]]| {
                        widest!(
                            sums.iter_mut().zip(&bias[rows]).for_each(|(sums, &it)| sums.fill(it))
                        );
                    }
                });
                let start = start.as_ref().map(|start| start as Start<'_, f32>);
                let (left, right, columns) =
                    (right.transposed(), &left.transposed(), 0..left.height());
                return Tiled { left, right, columns, start, period }
                    .write_to(target.reversed_axes(), work);
            }
            Right::Plain(right) => (right, 0..right.width()),
        };
        let first = columns.start;
        let start = bias.map(|bias| {
            move |_, own: Range<usize>, sums: &mut [&mut [f32]]| {
                let bias = &bias[own.start - first..own.end - first];
                sums.iter_mut().for_each(|sums| sums[..bias.len()].copy_from_slice(bias));
            }
        });
        let start = start.as_ref().map(|start| start as Start<'_, f32>);
        Tiled { left, right, columns, start, period }.write_to(target, work);
    }

    /// Reads `right` once, along whichever axis is dense. All ways add in the order of [`vector::dot`].
    fn multiply_row(
        left: Matrix<'_, f32>,
        right: Right<'_, f32>,
        target: ArrayViewMut2<'_, f32>,
        work: &mut Workspace<f32>,
    ) {
        let sums = target.into_slice().expect("one row or column of a product is dense");
        let (mut spare_factors, mut spare) = (Vec::new(), Vec::new());
        let factors = left.row(0, &mut spare_factors);
        let right = match right {
            Right::Packed(panels, columns) => {
                return panels.multiply_row(factors, columns.start, sums, work.vectors);
            }
            Right::Plain(right) => right,
        };
        if right.rows.is_dense() && right.height() > 1 {
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum = vector::dot(factors, right.transposed().dense_row(column));
            }
            return;
        }
        let mut lane_sums = vec![0.0; sums.len()];
        for lane in 0..LANES.min(factors.len()) {
            for inner in (lane..factors.len()).step_by(LANES) {
                vector::add_scaled(&mut lane_sums, factors[inner], right.row(inner, &mut spare));
            }
            vector::add_scaled(sums, 1.0, &lane_sums);
            lane_sums.fill(0.0);
        }
    }
}

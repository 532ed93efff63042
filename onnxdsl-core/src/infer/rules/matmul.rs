//! Matrix products.

use crate::infer::{Rule, Site};
use crate::{Op, Result, Shape, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::MatMul, matmul)];

fn matmul(site: &mut Site<'_>) -> Result<()> {
    site.set_shape(0, product_shape(site.shape(0), site.shape(1))?);
    Ok(())
}

/// NumPy's rule: a vector gains an axis for the product and loses it again, and batches broadcast.
pub(super) fn product_shape(left: &Shape, right: &Shape) -> Result<Shape> {
    ensure!(left.rank() != Some(0) && right.rank() != Some(0), "an operand is a scalar");
    let (Some(a), Some(b)) = (left.dims(), right.dims()) else {
        return Ok(Shape::UNKNOWN);
    };
    let (a_batch, a_matrix) = a.split_at(a.len().saturating_sub(2));
    let (b_batch, b_matrix) = b.split_at(b.len().saturating_sub(2));
    let (rows, a_inner) = a_matrix.split_at(a_matrix.len() - 1);
    let (b_inner, columns) = b_matrix.split_at(1);
    let (a_inner, b_inner) = (&a_inner[0], &b_inner[0]);
    ensure!(
        a_inner.unify(b_inner).is_ok(),
        "the inner sizes of {left} and {right} differ: {a_inner} and {b_inner}"
    );
    let batch = (Shape::from(a_batch).broadcast(&b_batch.into()))
        .map_err(|_| error!("the batch sizes of {left} and {right} do not broadcast"))?;
    let parts = [batch.dims().unwrap_or_default(), rows, columns];
    Ok(parts.into_iter().flatten().cloned().collect())
}

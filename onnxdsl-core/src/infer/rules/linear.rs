//! Gemm, and determinants.

use super::expected::expect_broadcast;
use super::matmul::product_shape;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Op, Result, Shape, bail, error};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::Det, det), (Op::Gemm, gemm)];

fn gemm(site: &mut Site<'_>) -> Result<()> {
    let b = (site.shape(1).unify(&Shape::of_rank(2)))
        .map_err(|_| error!("`B` must be a matrix, but has the shape {}", site.shape(1)))?;
    let a = transposed_if(site.flag("transA"), site.shape(0));
    let shape = product_shape(&a, &transposed_if(site.flag("transB"), &b))?;
    expect_broadcast(site, 2, &shape)?;
    site.set_shape(0, shape);
    Ok(())
}

fn transposed_if(swaps: bool, shape: &Shape) -> Shape {
    match shape.dims() {
        Some(dims @ [.., _, _]) if swaps => {
            let mut swapped = Sizes::from(dims);
            swapped.swap(dims.len() - 2, dims.len() - 1);
            swapped.into()
        }
        _ => shape.clone(),
    }
}

fn det(site: &mut Site<'_>) -> Result<()> {
    let shape = site.shape(0);
    match shape.dims() {
        Some([batch @ .., rows, columns]) if rows.unify(columns).is_ok() => {
            site.set_shape(0, batch)
        }
        Some(_) => bail!("the input must hold square matrices, but has the shape {shape}"),
        None => {}
    }
    Ok(())
}

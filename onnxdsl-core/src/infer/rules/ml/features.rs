//! Operators that pick, join and rescale numeric features.

use super::{batch, expect_len, list_among, size};
use crate::infer::Site;
use crate::infer::rules::arithmetic::same_shape;
use crate::ir::Operation;
use crate::{Array, DataType, Dim, Result, ensure};

/// A vector gives a matrix of one row, as in onnxruntime and the reference evaluator.
pub(super) fn array_feature_extractor(site: &mut Site<'_>) -> Result<()> {
    let Some(dims) = site.shape(0).dims() else { return Ok(()) };
    ensure!(!dims.is_empty(), "a scalar has no features");
    let mut picked = if dims.len() == 1 { vec![size(1)] } else { dims[..dims.len() - 1].to_vec() };
    picked.push(site.shape(1).element_count());
    site.set_shape(0, picked);
    Ok(())
}

pub(super) fn feature_vectorizer(site: &mut Site<'_>) -> Result<()> {
    let declared = site.optional_ints("inputdimensions");
    if let Some(widths) = declared {
        expect_len("inputdimensions", widths.len(), site.inputs().count())?;
        ensure!(widths.iter().all(|&width| width >= 0), "`inputdimensions` holds a negative size");
    }
    let (mut rows, mut total) = (Dim::Unknown, size(0));
    for (position, input) in site.inputs().enumerate() {
        let (own_rows, width) = batch(input.shape())?;
        rows = rows.unify(&own_rows).map_err(|error| error.within("the numbers of rows"))?;
        total = total + declared.map_or(width, |widths| widths[position].into());
    }
    site.set_shape(0, [rows, total]);
    Ok(())
}

fn expect_one_per_feature(site: &Site<'_>, what: &str, len: usize) -> Result<()> {
    let features = if site.shape(0).rank() == Some(0) { size(1) } else { site.shape(0).dim(-1) };
    let fits = len == 1 || (len > 1 && features.unify(&size(len)).is_ok());
    ensure!(fits, "there are {len} {what} for {features} features");
    Ok(())
}

/// The value that Imputer replaces in an input of this type, and the list that replaces it.
pub fn imputation(operation: &Operation<'_>, dtype: DataType) -> Result<(Array, Array)> {
    let imputed = list_among(operation, &["imputed_value_floats", "imputed_value_int64s"])?;
    let fits = imputed.dtype().is_float() == dtype.is_float();
    ensure!(fits, "the imputed values are {}, but the input is {dtype}", imputed.dtype());
    let converted = imputed.cast(dtype)?;
    if dtype.is_float() {
        return Ok((Array::scalar(operation.float("replaced_value_float")?), converted));
    }
    ensure!(converted.to_i64s()? == imputed.to_i64s()?, "an imputed value does not fit {dtype}");
    Ok((Array::scalar(operation.int("replaced_value_int64")?), converted))
}

pub(super) fn imputer(site: &mut Site<'_>) -> Result<()> {
    if let Some(dtype) = site.input(0).dtype() {
        expect_one_per_feature(site, "imputed values", imputation(site, dtype)?.1.len())?;
    }
    same_shape(site)
}

pub(super) fn normalizer(site: &mut Site<'_>) -> Result<()> {
    site.choice("norm", &[("MAX", ()), ("L1", ()), ("L2", ())])?;
    batch(site.shape(0))?;
    same_shape(site)
}

pub(super) fn scaler(site: &mut Site<'_>) -> Result<()> {
    for (name, what) in [("offset", "offsets"), ("scale", "scales")] {
        expect_one_per_feature(site, what, site.optional_floats(name).map_or(1, <[_]>::len))?;
    }
    same_shape(site)
}

//! Operators that look each element up in a list.

use super::{list, list_among, size};
use crate::infer::Site;
use crate::ir::Operation;
use crate::{Array, DataType, Op, Result, ensure};

/// What LabelEncoder or CategoryMapper translates by.
pub struct Table {
    pub keys: Array,
    pub values: Array,
    /// One element, for what is not among the keys.
    pub default: Array,
}

impl Table {
    /// The type of the input decides the direction of a CategoryMapper.
    pub fn of(operation: &Operation<'_>, input: Option<DataType>) -> Result<Self> {
        let (keys, values): (&[&str], &[&str]) = match (operation.op, input) {
            (Op::CategoryMapper, Some(DataType::String)) => (&["cats_strings"], &["cats_int64s"]),
            (Op::CategoryMapper, _) => (&["cats_int64s"], &["cats_strings"]),
            _ => (
                &["keys_floats", "keys_int64s", "keys_strings", "keys_tensor"],
                &["values_floats", "values_int64s", "values_strings", "values_tensor"],
            ),
        };
        let (keys, values) = (list_among(operation, keys)?, list_among(operation, values)?);
        ensure!(
            keys.len() == values.len(),
            "there are {} keys for {} values",
            keys.len(),
            values.len()
        );
        if let Some(input) = input {
            ensure!(
                keys.dtype() == input,
                "the keys are {}, but the input is {input}",
                keys.dtype()
            );
        }
        Ok(Self { default: default(operation, values.dtype())?, keys, values })
    }
}

fn default(operation: &Operation<'_>, dtype: DataType) -> Result<Array> {
    if let Some(given) = list(operation, "default_tensor")? {
        let fits = given.dtype() == dtype && given.len() == 1;
        ensure!(fits, "`default_tensor` must be one {dtype}, not {}", given.ty());
        return Ok(given);
    }
    match dtype {
        DataType::String => Ok(Array::vector([operation.string("default_string")?.to_owned()])),
        _ if dtype.is_float() => Array::vector([operation.float("default_float")?]).cast(dtype),
        _ => Array::vector([operation.int("default_int64")?]).cast(dtype),
    }
}

pub(super) fn translate(site: &mut Site<'_>) -> Result<()> {
    let input = site.input(0).dtype();
    let table = Table::of(site, input)?;
    if input.is_some() || site.op == Op::LabelEncoder {
        site.set_tensor(0, table.values.dtype(), site.shape(0).clone());
    }
    Ok(())
}

/// The categories of a OneHotEncoder.
pub fn categories(operation: &Operation<'_>) -> Result<Array> {
    list_among(operation, &["cats_int64s", "cats_strings"])
}

/// Fails unless `list` and the first input are both text, or both numbers.
pub(super) fn expect_comparable(site: &Site<'_>, what: &str, list: &Array) -> Result<()> {
    let Some(input) = site.input(0).dtype() else { return Ok(()) };
    let agree = (input == DataType::String) == (list.dtype() == DataType::String);
    ensure!(agree, "the {what} are {}, but the input is {input}", list.dtype());
    Ok(())
}

pub(super) fn one_hot_encoder(site: &mut Site<'_>) -> Result<()> {
    let categories = categories(site)?;
    expect_comparable(site, "categories", &categories)?;
    if let Some(dims) = site.shape(0).dims() {
        site.set_shape(0, [dims, &[size(categories.len())]].concat());
    }
    Ok(())
}

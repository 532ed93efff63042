//! Operators that take or give maps.

use super::{batch, class_labels, list_among, size};
use crate::infer::Site;
use crate::ir::Operation;
use crate::{Array, DataType, Dim, Result, Shape, Type, bail, ensure};

/// The type of the input's values, if it is known.
fn value_type(site: &Site<'_>, key: DataType, allowed: &[DataType]) -> Result<Option<DataType>> {
    match &site.input(0).ty {
        Type::Unknown => Ok(None),
        Type::Map(found, value) => {
            ensure!(*found == key, "the map's keys must be {key}, not {found}");
            let fits = value.dtype().is_some_and(|dtype| allowed.contains(&dtype));
            ensure!(fits || **value == Type::Unknown, "the map's values cannot be {value}");
            Ok(value.dtype())
        }
        other => bail!("the input must be a map, not {other}"),
    }
}

pub(super) fn cast_map(site: &mut Site<'_>) -> Result<()> {
    use DataType::{F32, I64, String};
    value_type(site, I64, &[F32, String])?;
    let to =
        site.choice("cast_to", &[("TO_FLOAT", F32), ("TO_INT64", I64), ("TO_STRING", String)])?;
    let sparse = Some(site.int("max_map")?);
    let len = site.choice("map_form", &[("DENSE", None), ("SPARSE", sparse)])?;
    site.set_tensor(0, to, [size(1), len.map_or(Dim::Unknown, Dim::Fixed)]);
    Ok(())
}

/// The keys that a DictVectorizer reads.
pub fn vocabulary(operation: &Operation<'_>) -> Result<Array> {
    list_among(operation, &["int64_vocabulary", "string_vocabulary"])
}

pub(super) fn dict_vectorizer(site: &mut Site<'_>) -> Result<()> {
    use DataType::{F32, F64, I64, String};
    let vocabulary = vocabulary(site)?;
    let other = if vocabulary.dtype() == I64 { String } else { I64 };
    if let Some(dtype) = value_type(site, vocabulary.dtype(), &[F32, F64, other])? {
        site.set_tensor(0, dtype, Shape::fixed(&[1, vocabulary.len()]));
    }
    Ok(())
}

pub(super) fn zip_map(site: &mut Site<'_>) -> Result<()> {
    let (labels, (_, columns)) = (class_labels(site)?, batch(site.shape(0))?);
    let count = labels.len();
    ensure!(columns.unify(&size(count)).is_ok(), "there are {count} labels for {columns} columns");
    let map = Type::Map(labels.dtype(), Type::tensor(DataType::F32, Shape::scalar()).into());
    site.set(0, Type::Sequence(map.into()));
    Ok(())
}

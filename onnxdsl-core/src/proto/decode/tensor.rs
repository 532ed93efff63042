//! Reads tensors, from raw data or from the field of their element type.

use super::note;
use crate::array::{MAX_RANK, element_count};
use crate::ir::{Initializer, Notes, SparseInitializer};
use crate::proto::check_whole_bytes;
use crate::proto::generated::sparse_tensor_proto;
use crate::proto::generated::tensor_proto::*;
use crate::proto::reader::{Field, Merged, for_each_field};
use crate::{Array, Context, DataType, Dims, Name, Result, bail, ensure, error};

/// What a tensor's message says about its data.
#[derive(Default)]
struct Header<'a> {
    dims: Vec<i64>,
    type_code: i64,
    raw_data: &'a [u8],
    is_external: bool,
    is_segment: bool,
}

pub(super) fn dense(bytes: &[u8]) -> Result<Initializer> {
    let (mut name, mut notes, mut header) = (Name::default(), Notes::default(), Header::default());
    for_each_field(bytes, |field| {
        match field.number {
            NAME => name = field.name()?,
            DIMS => add_dims(&mut header.dims, field)?,
            DATA_TYPE => header.type_code = field.int()?,
            RAW_DATA => header.raw_data = field.bytes()?,
            DATA_LOCATION => header.is_external = field.int()? == DATA_LOCATION_EXTERNAL,
            SEGMENT => header.is_segment = true,
            FLOAT_DATA | DOUBLE_DATA | INT32_DATA | INT64_DATA | UINT64_DATA | STRING_DATA
            | EXTERNAL_DATA => {}
            _ => note(&mut notes, field, DOC_STRING, METADATA_PROPS)?,
        }
        Ok(())
    })?;
    let array = array(&header, bytes).context(|| format!("tensor `{name}`"))?;
    Ok(Initializer { name, array, notes })
}

pub(super) fn sparse(bytes: &[u8]) -> Result<SparseInitializer> {
    let (mut values, mut indices, mut dims) = (Merged::default(), Merged::default(), Vec::new());
    for_each_field(bytes, |field| match field.number {
        sparse_tensor_proto::VALUES => values.add(field),
        sparse_tensor_proto::INDICES => indices.add(field),
        sparse_tensor_proto::DIMS => add_dims(&mut dims, field),
        _ => Ok(()),
    })?;
    let values = dense(values.get().ok_or_else(|| error!("a sparse tensor has no values"))?)?;
    let label = || format!("sparse tensor `{}`", values.name);
    let indices = match indices.get() {
        Some(indices) => dense(indices).context(label)?,
        None if values.array.is_empty() => Initializer::new("", Array::vector::<i64>([])),
        None => bail!("{} has no indices", label()),
    };
    let dims = checked_dims(&dims).context(label)?;
    Ok(SparseInitializer { values, indices, dims })
}

fn add_dims(dims: &mut Vec<i64>, field: Field) -> Result<()> {
    field.for_each_int(|dim| {
        ensure!(dims.len() < MAX_RANK, "a tensor's rank is above the limit of {MAX_RANK}");
        dims.push(dim);
        Ok(())
    })
}

fn checked_dims(dims: &[i64]) -> Result<Dims> {
    let sizes: Result<Dims, _> = dims.iter().map(|&dim| usize::try_from(dim)).collect();
    let sizes = sizes.map_err(|_| error!("the shape {dims:?} has a negative size"))?;
    element_count(&sizes)?;
    Ok(sizes)
}

fn array(header: &Header, message: &[u8]) -> Result<Array> {
    let code = header.type_code;
    let dtype = super::types::data_type(code)
        .ok_or_else(|| error!("the element type {code} is unknown"))?;
    let dims = checked_dims(&header.dims)?;
    ensure!(!header.is_external, "external data is not supported");
    ensure!(!header.is_segment, "segments are not supported");
    check_whole_bytes(dtype)?;
    // Where both are present, onnxruntime takes the raw data too.
    if !header.raw_data.is_empty() {
        return Array::from_bytes(dtype, &dims, header.raw_data);
    }
    match dtype {
        DataType::String => Array::from_vec(&dims, strings(message)?),
        _ => Array::from_bytes(dtype, &dims, &typed_data(dtype, message)?),
    }
}

fn strings(message: &[u8]) -> Result<Vec<String>> {
    let mut strings = Vec::new();
    for_each_field(message, |field| {
        if field.number == STRING_DATA {
            let text = str::from_utf8(field.bytes()?);
            strings.push(text.map_err(|_| error!("string {} is not UTF-8", strings.len()))?.into());
        }
        Ok(())
    })?;
    Ok(strings)
}

/// The field that `dtype` is stored in, in the form of raw data.
fn typed_data(dtype: DataType, message: &[u8]) -> Result<Vec<u8>> {
    let number = match dtype {
        DataType::F32 | DataType::Complex64 => FLOAT_DATA,
        DataType::F64 | DataType::Complex128 => DOUBLE_DATA,
        DataType::I64 => INT64_DATA,
        DataType::U32 | DataType::U64 => UINT64_DATA,
        _ => INT32_DATA,
    };
    let mut data = Vec::new();
    for_each_field(message, |field| {
        match number {
            _ if field.number != number => {}
            FLOAT_DATA => data.extend_from_slice(field.floats::<4>()?.as_flattened()),
            DOUBLE_DATA => data.extend_from_slice(field.floats::<8>()?.as_flattened()),
            _ => field.for_each_int(|int| add_narrowed(&mut data, int, dtype))?,
        }
        Ok(())
    })?;
    Ok(data)
}

/// Narrow floats are stored as bit patterns, which writers extend with or without a sign.
fn add_narrowed(data: &mut Vec<u8>, int: i64, dtype: DataType) -> Result<()> {
    let int = if dtype == DataType::Bool { i64::from(int != 0) } else { int };
    let width = dtype.size_in_memory();
    let limit = 1_i128 << (8 * width);
    ensure!((-limit / 2..limit).contains(&int.into()), "{int} does not fit in {dtype}");
    data.extend_from_slice(&int.to_le_bytes()[..width]);
    Ok(())
}

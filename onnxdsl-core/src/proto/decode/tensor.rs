//! Reads tensors, from raw data, a data file or the field of their element type.

use std::ops::Range;

use super::{Source, entry, note};
use crate::array::{MAX_RANK, element_count};
use crate::ir::{Initializer, Notes, SparseInitializer};
use crate::proto::generated::tensor_proto::*;
use crate::proto::generated::{sparse_tensor_proto, tensor_proto_segment};
use crate::proto::reader::{Field, Merged, for_each_field};
use crate::proto::{Place, Segment, TensorMessage, from_raw, packed_bits};
use crate::{Array, Context, DataType, Dims, Name, Result, bail, ensure, error};

/// What a tensor's message says about its data.
#[derive(Default)]
struct Header<'a> {
    dims: Vec<i64>,
    type_code: i64,
    raw_data: &'a [u8],
    is_external: bool,
    segment: Merged<'a>,
}

pub(super) fn dense(bytes: &[u8], source: &Source) -> Result<Initializer> {
    message(bytes, source)?.into_whole()
}

pub(super) fn message(bytes: &[u8], source: &Source) -> Result<TensorMessage> {
    let (mut name, mut notes, mut header) = (Name::default(), Notes::default(), Header::default());
    for_each_field(bytes, |field| {
        match field.number {
            NAME => name = field.name()?,
            DIMS => add_dims(&mut header.dims, field)?,
            DATA_TYPE => header.type_code = field.int()?,
            RAW_DATA => header.raw_data = field.bytes()?,
            DATA_LOCATION => header.is_external = field.int()? == DATA_LOCATION_EXTERNAL,
            SEGMENT => header.segment.add(field)?,
            FLOAT_DATA | DOUBLE_DATA | INT32_DATA | INT64_DATA | UINT64_DATA | STRING_DATA
            | EXTERNAL_DATA => {}
            _ => note(&mut notes, field, DOC_STRING, METADATA_PROPS)?,
        }
        Ok(())
    })?;
    let (array, segment) = data(&header, bytes, source).context(|| format!("tensor `{name}`"))?;
    Ok(TensorMessage { tensor: Initializer { name, array, notes }, segment })
}

pub(super) fn sparse(bytes: &[u8], source: &Source) -> Result<SparseInitializer> {
    let (mut values, mut indices, mut dims) = (Merged::default(), Merged::default(), Vec::new());
    for_each_field(bytes, |field| match field.number {
        sparse_tensor_proto::VALUES => values.add(field),
        sparse_tensor_proto::INDICES => indices.add(field),
        sparse_tensor_proto::DIMS => add_dims(&mut dims, field),
        _ => Ok(()),
    })?;
    let values =
        dense(values.get().ok_or_else(|| error!("a sparse tensor has no values"))?, source)?;
    let label = || format!("sparse tensor `{}`", values.name);
    let indices = match indices.get() {
        Some(indices) => dense(indices, source).context(label)?,
        None if values.array.is_empty() => Initializer::new("", Array::vector::<i64>([])),
        None => bail!("{} has no indices", label()),
    };
    let dims = checked_dims(&dims).context(label)?;
    Ok(SparseInitializer { values, indices, dims })
}

fn add_dims(dims: &mut Vec<i64>, field: Field) -> Result<()> {
    field.for_each_int(|dim| {
        ensure!(
            dims.len() < MAX_RANK,
            LimitExceeded,
            "a tensor's rank is above the limit of {MAX_RANK}"
        );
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

fn data(header: &Header, message: &[u8], source: &Source) -> Result<(Array, Option<Segment>)> {
    let code = header.type_code;
    let dtype = super::types::data_type(code)
        .ok_or_else(|| error!(Unsupported, "the element type {code} is unknown"))?;
    let dims = checked_dims(&header.dims)?;
    let Some(segment) = header.segment.get() else {
        return Ok((array(dtype, &dims, header, message, source)?, None));
    };
    let range = segment_range(segment, element_count(&dims)?)?;
    let part = array(dtype, &[range.len()], header, message, source)?;
    Ok((part, Some(Segment { dims, range })))
}

fn segment_range(bytes: &[u8], count: usize) -> Result<Range<usize>> {
    let (mut begin, mut end) = (0, 0);
    for_each_field(bytes, |field| match field.number {
        tensor_proto_segment::BEGIN => field.int().map(|int| begin = int),
        tensor_proto_segment::END => field.int().map(|int| end = int),
        _ => Ok(()),
    })?;
    ensure!(
        0 <= begin && begin <= end && end <= count as i64,
        "the segment {begin}..{end} is not a part of {count} elements"
    );
    Ok(begin as usize..end as usize)
}

fn array(
    dtype: DataType,
    dims: &[usize],
    header: &Header,
    message: &[u8],
    source: &Source,
) -> Result<Array> {
    if header.is_external {
        return source.origin.external(dtype, dims, &place(message)?);
    }
    // Where both are present, onnxruntime takes the raw data too.
    if !header.raw_data.is_empty() {
        return source.origin.inline(dtype, dims, header.raw_data);
    }
    let number = match dtype {
        DataType::String => return Array::from_vec(dims, strings(message, STRING_DATA, source)?),
        DataType::F32 | DataType::Complex64 => FLOAT_DATA,
        DataType::F64 | DataType::Complex128 => DOUBLE_DATA,
        DataType::I64 => INT64_DATA,
        DataType::U32 | DataType::U64 => UINT64_DATA,
        _ => INT32_DATA,
    };
    let data = typed_data(dtype, message, number)?;
    // Of the narrow types, only these have an entry for each element, not for each packed byte.
    if packed_bits(dtype) == Some(6) {
        ensure!(data.iter().all(|&bits| bits < 1 << 6), "an element does not fit in {dtype}");
        return Array::from_bytes(dtype, dims, &data);
    }
    from_raw(dtype, dims, &data)
}

fn place(message: &[u8]) -> Result<Place> {
    let mut place = Place::default();
    for_each_field(message, |field| match field.number {
        EXTERNAL_DATA => entry(field.bytes()?).and_then(|(key, value)| place.set(&key, value)),
        _ => Ok(()),
    })?;
    Ok(place)
}

pub(super) fn strings(message: &[u8], number: u32, source: &Source) -> Result<Vec<String>> {
    let mut strings = Vec::new();
    for_each_field(message, |field| {
        if field.number == number {
            let text = str::from_utf8(field.bytes()?);
            let text = text.map_err(|_| error!("string {} is not UTF-8", strings.len()))?;
            strings.push(source.keep(text.to_owned())?);
        }
        Ok(())
    })?;
    Ok(strings)
}

/// The numbers of a repeated field, each as the bytes of a `dtype`.
pub(super) fn typed_data(dtype: DataType, message: &[u8], number: u32) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    for_each_field(message, |field| {
        match dtype {
            _ if field.number != number => {}
            DataType::F32 | DataType::Complex64 => {
                data.extend_from_slice(field.floats::<4>()?.as_flattened());
            }
            DataType::F64 | DataType::Complex128 => {
                data.extend_from_slice(field.floats::<8>()?.as_flattened());
            }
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

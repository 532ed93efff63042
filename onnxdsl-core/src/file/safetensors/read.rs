//! Reads a safetensors file.

use nojson::RawJsonValue;

use super::{METADATA, TYPES, json};
use crate::array::SharedBytes;
use crate::file::{NamedArrays, check_has_content};
use crate::{Arrange, Array, Context, DataType, Name, Result, bail, ensure, error};

/// The tensors in the bytes of a file. All but the `bool` and misaligned ones borrow from them.
pub fn decode(bytes: &SharedBytes) -> Result<NamedArrays> {
    let file = (**bytes).as_ref();
    let (header, data) = split(file)?;
    let mut entries = entries(header)?;
    entries.arrange_by_key(|entry| entry.offsets);
    check_tiling(&entries, data.len())?;

    let mut arrays = NamedArrays::new();
    for Entry { name, dtype, dims, offsets } in entries {
        let [start, end] = offsets.map(|offset| file.len() - data.len() + offset);
        let array = Array::from_shared_bytes(dtype, &dims, bytes, start..end)
            .context(|| format!("tensor `{name}`"))?;
        ensure!(arrays.insert(name.clone(), array).is_none(), "it has two tensors named `{name}`");
    }
    Ok(arrays)
}

/// The header and the data.
fn split(file: &[u8]) -> Result<(&[u8], &[u8])> {
    check_has_content(file)?;
    ensure!(
        !file.starts_with(b"PK\x03\x04"),
        "it is a zip archive, such as a `.npz` file or a PyTorch checkpoint, not a safetensors file"
    );
    let Some((length, rest @ [b'{' | b' ' | b'\n' | b'\r' | b'\t', ..])) = file.split_first_chunk()
    else {
        bail!("it is not a safetensors file");
    };
    let length = u64::from_le_bytes(*length);
    usize::try_from(length).ok().and_then(|length| rest.split_at_checked(length)).ok_or_else(|| {
        error!("it is truncated: the header takes {length} bytes, but there are {}", rest.len())
    })
}

struct Entry {
    name: Name,
    dtype: DataType,
    dims: Vec<usize>,
    /// The start and the end, counted from the end of the header.
    offsets: [usize; 2],
}

fn entries(header: &[u8]) -> Result<Vec<Entry>> {
    let header = json::parse(header)?;
    let tensors = json::members(header.value())?.into_iter().filter(|(name, _)| name != METADATA);
    tensors
        .map(|(name, fields)| entry(&name, fields).context(|| format!("tensor `{name}`")))
        .collect()
}

fn entry(name: &Name, fields: RawJsonValue<'_, '_>) -> Result<Entry> {
    let type_name = json::text(json::member(fields, "dtype")?)?;
    let Some(&(_, dtype)) = TYPES.iter().find(|(known, _)| *known == type_name) else {
        bail!(Unsupported, "the element type `{type_name}` is not supported");
    };
    let dims = json::sizes(json::member(fields, "shape")?)?;
    match json::sizes(json::member(fields, "data_offsets")?)?[..] {
        [start, end] if start <= end => {
            Ok(Entry { name: name.clone(), dtype, dims, offsets: [start, end] })
        }
        _ => bail!("`data_offsets` must be a start and an end, in that order"),
    }
}

/// The format wants every byte in exactly one tensor, which also bounds what is copied.
fn check_tiling(sorted: &[Entry], available: usize) -> Result<()> {
    let mut covered = 0;
    for Entry { name, offsets: [start, end], .. } in sorted {
        ensure!(*start >= covered, "tensor `{name}` overlaps another");
        ensure!(*start == covered, "there is a gap before tensor `{name}`");
        covered = *end;
    }
    ensure!(
        covered <= available,
        "it is truncated: the tensors take {covered} bytes, but there are {available}"
    );
    ensure!(covered == available, "{} bytes follow the last tensor", available - covered);
    Ok(())
}

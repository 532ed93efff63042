//! Writes a safetensors file.

use std::cmp::Reverse;
use std::io::Write;

use nojson::Json;

use super::{METADATA, TYPES, json};
use crate::file::NamedArrays;
use crate::{Arrange, Array, Name, Result, bail, ensure};

/// Writes nothing unless every array can be stored.
pub fn write(arrays: &NamedArrays, out: &mut dyn Write) -> Result<()> {
    // The format has no padding, so the widest elements go first to keep all of them aligned.
    let mut arrays: Vec<_> = arrays.iter().collect();
    arrays.arrange_by_key(|(_, array)| Reverse(array.dtype().size_in_memory()));
    let header = header(&arrays)?;
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(header.as_bytes())?;
    for (_, array) in arrays {
        out.write_all(array.to_dense().dense_bytes().expect("the header refuses strings"))?;
    }
    Ok(())
}

fn header(arrays: &[(&Name, &Array)]) -> Result<String> {
    let (mut entries, mut start) = (Vec::new(), 0);
    for &(name, array) in arrays {
        ensure!(name != METADATA, "safetensors reserves the name `{METADATA}`");
        let Some((dtype, _)) = TYPES.iter().find(|(_, dtype)| *dtype == array.dtype()) else {
            bail!(Unsupported, "tensor `{name}`: {} cannot be saved as safetensors", array.dtype());
        };
        let (name, shape) = (Json(name.as_str()), Json(array.dims()));
        let end = start + array.len() * array.dtype().size_in_memory();
        entries.push(format!(
            r#"{name}:{{"dtype":"{dtype}","shape":{shape},"data_offsets":[{start},{end}]}}"#
        ));
        start = end;
    }
    let mut header = format!("{{{}}}", entries.join(","));
    header += &" ".repeat(header.len().next_multiple_of(8) - header.len());
    json::check_length(header.len())?;
    Ok(header)
}

//! One array in a `.npy` file.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use super::header::{ElementFormat, Header, read_part};
use super::strings;
use crate::array::SharedBytes;
use crate::file::write_atomically;
use crate::{Array, Context, DataType, Dims, ErrorKind, Result, ensure};

/// Reads the file instead of mapping it, because NumPy overwrites files in place.
pub fn load(path: &Path) -> Result<Array> {
    let read_file = || read(&mut File::open(path)?);
    read_file()
        .or_kind(ErrorKind::InvalidData)
        .context(|| format!("cannot load `{}`", path.display()))
}

/// If it fails, an older file stays as it was.
pub fn save(array: &Array, path: &Path) -> Result<()> {
    write_atomically(path, |out| write(array, out))
}

/// The array in the bytes of a file.
pub fn decode(mut bytes: &[u8]) -> Result<Array> {
    read(&mut bytes)
}

fn read(input: &mut dyn Read) -> Result<Array> {
    read_data(&Header::read(input)?, input)
}

/// Reads all that follows `header`. An array in Fortran order keeps that layout.
pub(super) fn read_data(header: &Header, input: &mut dyn Read) -> Result<Array> {
    let length = header.data_length()?;
    let mut data = read_part(input, length, "the array")?;
    ensure!(
        input.read(&mut [0])? == 0,
        "there is more data than the shape {:?} holds",
        header.dims
    );
    if header.is_big_endian {
        data.chunks_exact_mut(header.item.parts().0).for_each(<[u8]>::reverse);
    }
    let mut dims = header.dims.clone();
    if header.is_column_major {
        dims.reverse();
    }
    let texts = |size, decode: fn(&[u8]) -> Result<String>| {
        Array::from_vec(&dims, data.chunks_exact(size).map(decode).collect::<Result<_>>()?)
    };
    let array = match header.item {
        ElementFormat::Bytes(width) => texts(width, strings::from_utf8)?,
        ElementFormat::Unicode(width) => texts(4 * width, strings::from_code_points)?,
        ElementFormat::Number(dtype) => {
            Array::from_shared_bytes(dtype, &dims, &(Arc::new(data) as SharedBytes), 0..length)?
        }
    };
    if header.is_column_major { transposed(&array) } else { Ok(array) }
}

/// Writes little-endian data, in Fortran order if the array lies that way.
pub fn write(array: &Array, out: &mut dyn Write) -> Result<()> {
    let columns = transposed(array)?;
    let is_column_major = !array.is_dense() && columns.is_dense();
    let stored = if is_column_major { columns } else { array.to_dense() };
    let header =
        |item| Header { item, is_big_endian: false, is_column_major, dims: array.dims().into() };
    if array.dtype() == DataType::String {
        let texts = stored.values()?;
        let width = strings::width(&texts)?;
        header(ElementFormat::Unicode(width)).write(out)?;
        return strings::write_code_points(&texts, width, out);
    }
    header(ElementFormat::Number(array.dtype())).write(out)?;
    Ok(out.write_all(stored.dense_bytes().expect("dense numbers have bytes"))?)
}

fn transposed(array: &Array) -> Result<Array> {
    array.permuted(&(0..array.rank()).rev().collect::<Dims>())
}

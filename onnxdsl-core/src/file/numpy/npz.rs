//! Named arrays in a `.npz` file: a zip archive of `.npy` files.

use std::io::{Read, Write};
use std::path::Path;

use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use rawzip::path::{EntryPath, ZipFilePath};
use rawzip::{
    CompressionMethod, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord, ZipSliceArchive,
};

use super::header::{ElementFormat, Header};
use super::npy;
use crate::array::element_count;
use crate::file::{Access, NamedArrays, check_has_content, file_bytes, write_atomically};
use crate::{Array, Context, Error, ErrorKind, Result, bail, ensure, error};

/// An archive may unpack to this many times its size, or to `MIN_ALLOWANCE` if that is more.
const MAX_EXPANSION: usize = 100;
const MIN_ALLOWANCE: usize = 512 << 20;

/// How the arrays of an archive are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Stored,
    Deflated,
}

/// Reads every array into memory.
pub fn load(path: &Path) -> Result<NamedArrays> {
    file_bytes(path, Access::Map)
        .and_then(|bytes| decode((*bytes).as_ref()))
        .or_kind(ErrorKind::InvalidData)
        .context(|| format!("cannot load `{}`", path.display()))
}

/// If it fails, an older file stays as it was.
pub fn save(arrays: &NamedArrays, compression: Compression, path: &Path) -> Result<()> {
    write_atomically(path, |out| write(arrays, compression, out))
}

/// The arrays in the bytes of a file.
pub fn decode(bytes: &[u8]) -> Result<NamedArrays> {
    check_has_content(bytes)?;
    ensure!(bytes.starts_with(b"PK"), "it is not a `.npz` file");
    let mut unpacker = Unpacker {
        archive: &ZipArchive::from_slice(bytes).map_err(damaged)?,
        unread: bytes.len(),
        allowance: bytes.len().saturating_mul(MAX_EXPANSION).max(MIN_ALLOWANCE),
    };
    let mut records = unpacker.archive.entries();
    let mut arrays = NamedArrays::new();
    while let Some(record) = records.next_entry().map_err(damaged)? {
        let path = record.file_path();
        let path = str::from_utf8(path.as_ref()).map_err(|_| error!("a name is not UTF-8 text"))?;
        let Some(name) = path.strip_suffix(".npy") else {
            bail!("it is not a `.npz` file, because it holds `{path}`");
        };
        let array = unpacker.unpack(&record).context(|| format!("array `{name}`"))?;
        ensure!(arrays.insert(name.into(), array).is_none(), "it has two arrays named `{name}`");
    }
    let (listed, found) = (unpacker.archive.entries_hint(), arrays.len() as u64);
    ensure!(listed == found, "it should hold {listed} arrays, but holds {found}");
    Ok(arrays)
}

/// Keeps the work and the memory in proportion to the archive's size.
struct Unpacker<'a> {
    archive: &'a ZipSliceArchive<&'a [u8]>,
    unread: usize,
    allowance: usize,
}

impl Unpacker<'_> {
    fn unpack(&mut self, record: &ZipFileHeaderRecord<'_>) -> Result<Array> {
        ensure!(!record.flags().is_encrypted(), Unsupported, "it is encrypted");
        let entry = self.archive.get_entry(record.wayfinder()).map_err(damaged)?;
        let packed = entry.data();
        self.unread =
            self.unread.checked_sub(packed.len()).ok_or_else(|| error!("it overlaps another"))?;
        let unpacked: Box<dyn Read> = match record.compression_method() {
            CompressionMethod::STORE => Box::new(packed),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(packed)),
            other => bail!(Unsupported, "the compression method {other} is not supported"),
        };
        let mut input = entry.verifying_reader(unpacked);
        let header = Header::read(&mut input)?;
        self.allowance = self.allowance.checked_sub(memory_for(&header)?).ok_or_else(|| {
            error!(
                LimitExceeded,
                "the archive would unpack to over {} MiB and over {MAX_EXPANSION} times its size; save it without compression",
                MIN_ALLOWANCE >> 20
            )
        })?;
        npy::read_data(&header, &mut input)
    }
}

fn memory_for(header: &Header) -> Result<usize> {
    let overhead = match header.item {
        ElementFormat::Number(_) => 0,
        ElementFormat::Bytes(_) | ElementFormat::Unicode(_) => {
            element_count(&header.dims)? * size_of::<String>()
        }
    };
    Ok(header.data_length()?.saturating_add(overhead))
}

/// Streams the arrays from their own memory.
pub fn write(arrays: &NamedArrays, compression: Compression, out: &mut dyn Write) -> Result<()> {
    let mut archive = ZipArchiveWriter::new(out);
    for (name, array) in arrays {
        add(&mut archive, name, array, compression).context(|| format!("array `{name}`"))?;
    }
    archive.finish().map(drop).map_err(unwritable)
}

fn add(
    archive: &mut ZipArchiveWriter<&mut dyn Write>,
    name: &str,
    array: &Array,
    compression: Compression,
) -> Result<()> {
    // The zip writer tidies paths, and a name must come back as it was given.
    let path = format!("{name}.npy");
    // It also cuts at a colon, as in `onnx::MatMul_7`, but takes ASCII as it is on request.
    let is_verbatim = path.is_ascii() && !path.contains(":/");
    let plain = if is_verbatim { path.replace(':', "_") } else { path.clone() };
    let is_tidy = ZipFilePath::from_str(&plain).as_str() == plain;
    ensure!(is_tidy && !name.contains('\0'), "a zip archive cannot keep this name");
    let path = if is_verbatim { EntryPath::verbatim(path.into_bytes()) } else { path.into() };
    let method = match compression {
        Compression::Stored => CompressionMethod::STORE,
        Compression::Deflated => CompressionMethod::DEFLATE,
    };
    let (mut entry, checksum) =
        archive.new_file(path).compression_method(method).start().map_err(unwritable)?;
    let write_to = |out: &mut dyn Write| {
        let mut out = checksum.wrap(out);
        npy::write(array, &mut out)?;
        out.finish().map(|(_, descriptor)| descriptor).map_err(unwritable)
    };
    let descriptor = match compression {
        Compression::Stored => write_to(&mut entry)?,
        Compression::Deflated => {
            let mut encoder = DeflateEncoder::new(&mut entry, flate2::Compression::default());
            let descriptor = write_to(&mut encoder)?;
            encoder.finish()?;
            descriptor
        }
    };
    entry.finish(descriptor).map(drop).map_err(unwritable)
}

fn damaged(cause: rawzip::Error) -> Error {
    error!("the archive is truncated or damaged: {cause}").caused_by(cause)
}

fn unwritable(cause: rawzip::Error) -> Error {
    error!(Io, "{cause}").caused_by(cause)
}

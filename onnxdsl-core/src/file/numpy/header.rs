//! The start of a `.npy` file, which describes its array.

use std::io::{Read, Write};

use super::literal::Literals;
use crate::array::element_count;
use crate::file::check_has_content;
use crate::{DataType, Dims, Result, bail, ensure, error};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy pads the header so that the data starts at a multiple of this.
const ALIGNMENT: usize = 64;

const NUMBERS: &[(&str, DataType)] = &[
    ("b1", DataType::Bool),
    ("u1", DataType::U8),
    ("u2", DataType::U16),
    ("u4", DataType::U32),
    ("u8", DataType::U64),
    ("i1", DataType::I8),
    ("i2", DataType::I16),
    ("i4", DataType::I32),
    ("i8", DataType::I64),
    ("f2", DataType::F16),
    ("f4", DataType::F32),
    ("f8", DataType::F64),
    ("c8", DataType::Complex64),
    ("c16", DataType::Complex128),
];

/// How one element is stored.
#[derive(Clone, Copy)]
pub(super) enum ElementFormat {
    Number(DataType),
    /// This many bytes, padded with zeros.
    Bytes(usize),
    /// This many 32-bit code points, padded with zeros.
    Unicode(usize),
}

impl ElementFormat {
    /// From a type code with no byte order, such as `f4`.
    fn parse(code: &str) -> Result<Self> {
        if let Some(&(_, dtype)) = NUMBERS.iter().find(|(known, _)| *known == code) {
            return Ok(Self::Number(dtype));
        }
        // With no width, a file of a few bytes could claim any number of strings.
        let width = |digits: &str| digits.parse().ok().filter(|&width: &usize| width > 0);
        match code.split_at_checked(1).map(|(kind, digits)| (kind, width(digits))) {
            Some(("S", Some(width))) => Ok(Self::Bytes(width)),
            Some(("U", Some(width))) => Ok(Self::Unicode(width)),
            Some(("O", _)) => {
                bail!(
                    Unsupported,
                    "it holds pickled Python objects; save numbers or strings instead"
                )
            }
            _ => bail!(Unsupported, "the NumPy type `{code}` has no counterpart in ONNX"),
        }
    }

    fn code(self) -> Result<String> {
        Ok(match self {
            Self::Number(dtype) => match NUMBERS.iter().find(|(_, known)| *known == dtype) {
                Some((code, _)) => (*code).into(),
                None => bail!(Unsupported, "NumPy has no type for {dtype}; cast the tensor first"),
            },
            Self::Bytes(width) => format!("S{width}"),
            Self::Unicode(width) => format!("U{width}"),
        })
    }

    /// The bytes in the parts that have a byte order, and the number of parts.
    pub(super) fn parts(self) -> (usize, usize) {
        match self {
            Self::Number(dtype) if dtype.is_complex() => (dtype.size_in_memory() / 2, 2),
            Self::Number(dtype) => (dtype.size_in_memory(), 1),
            Self::Bytes(width) => (1, width),
            Self::Unicode(width) => (4, width),
        }
    }
}

pub(super) struct Header {
    pub(super) item: ElementFormat,
    pub(super) is_big_endian: bool,
    pub(super) is_column_major: bool,
    pub(super) dims: Dims,
}

impl Header {
    pub(super) fn read(input: &mut dyn Read) -> Result<Self> {
        let start = read_up_to(input, MAGIC.len() + 2)?;
        let length_bytes = match start.strip_prefix(MAGIC) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => {
                bail!(Unsupported, "version {major}.{minor} of `.npy` is not supported")
            }
            _ => {
                check_has_content(&[start, read_up_to(input, ALIGNMENT)?].concat())?;
                bail!("it is not a `.npy` file");
            }
        };
        let length = read_part(input, length_bytes, "the header's length")?;
        let length = length.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
        ensure!(
            length <= u16::MAX.into(),
            LimitExceeded,
            "a header of {length} bytes is above the limit of 64 KiB"
        );
        Self::parse(&String::from_utf8_lossy(&read_part(input, length, "the header")?))
    }

    fn parse(text: &str) -> Result<Self> {
        let (mut descr, mut is_column_major, mut dims) = (None, None, None);
        let mut text = Literals(text);
        text.items(["{", "}"], |text| {
            let key = text.string()?;
            text.expect(":")?;
            match key {
                "descr" if text.eat("[") => {
                    bail!(Unsupported, "it holds records; save each field as an array")
                }
                "descr" => descr = Some(text.string()?),
                "fortran_order" => is_column_major = Some(text.bool()?),
                "shape" => {
                    let dims = dims.insert(Dims::new());
                    text.items(["(", ")"], |text| text.size().map(|size| dims.push(size)))?;
                }
                _ => bail!("the header has the unknown key `{key}`"),
            }
            Ok(())
        })?;
        text.expect_end()?;
        let (Some(descr), Some(is_column_major), Some(dims)) = (descr, is_column_major, dims)
        else {
            bail!("the header lacks `descr`, `fortran_order` or `shape`");
        };
        let item = ElementFormat::parse(descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr))?;
        Ok(Self { item, is_big_endian: descr.starts_with('>'), is_column_major, dims })
    }

    /// The bytes that should follow the header.
    pub(super) fn data_length(&self) -> Result<usize> {
        let (count, (part, parts)) = (element_count(&self.dims)?, self.item.parts());
        let length = part.checked_mul(parts).and_then(|size| size.checked_mul(count));
        length.ok_or_else(|| error!("the shape {:?} is too large for its strings", self.dims))
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> Result<()> {
        let order = match self.item.parts() {
            (1, _) => '|',
            _ if self.is_big_endian => '>',
            _ => '<',
        };
        let fortran = if self.is_column_major { "True" } else { "False" };
        let sizes: Vec<_> = self.dims.iter().map(usize::to_string).collect();
        let shape = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
        let code = self.item.code()?;
        let text = format!(
            "{{'descr': '{order}{code}', 'fortran_order': {fortran}, 'shape': ({shape}), }}"
        );

        let before = MAGIC.len() + 4;
        let length = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
        let length_bytes = u16::try_from(length).expect("the rank is limited").to_le_bytes();
        out.write_all(&[MAGIC, &[1, 0], &length_bytes].concat())?;
        Ok(writeln!(out, "{text:0$}", length - 1)?)
    }
}

/// Memory grows with the bytes that arrive, not with the `length` that a file claims.
pub(super) fn read_part(input: &mut dyn Read, length: usize, what: &str) -> Result<Vec<u8>> {
    let mut bytes = read_up_to(input, length)?;
    let found = bytes.len();
    ensure!(found == length, "it is truncated: {what} takes {length} bytes, but there are {found}");
    bytes.shrink_to_fit();
    Ok(bytes)
}

fn read_up_to(input: &mut dyn Read, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

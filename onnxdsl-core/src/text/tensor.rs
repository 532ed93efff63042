//! How the elements of a tensor are spelled.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Range;

use super::Detail;
use super::lexical::{float, joined, string};
use super::lines::Lines;
use super::types::TypeText;
use crate::element::{Encoding, bf16, f16};
use crate::ir::SparseInitializer;
use crate::{Array, DataType};

/// The keys of the entries that stand in place of elements.
pub(super) const DIGEST: &str = "fnv1a64";
pub(super) const SPARSE_VALUES: &str = "sparse_values";
pub(super) const SPARSE_INDICES: &str = "sparse_indices";

/// A golden file holds a digest in place of more elements than this.
const GOLDEN_ELEMENTS: usize = 64;
/// More literals than this are broken into rows.
const INLINE_LITERALS: usize = 16;
const ROW_LITERALS: usize = 8;

/// Writes `{1, 2, 3}`, or a digest.
pub(super) fn write_elements(out: &mut Lines, array: &Array, detail: Detail) {
    if detail == Detail::Golden && array.len() > GOLDEN_ELEMENTS {
        return write!(out, r#"["{DIGEST}": "{:016x}"]"#, digest(array));
    }
    let array = array.to_dense();
    let literals = Literals::new(&array);
    write!(out, "{{");
    if literals.len() <= INLINE_LITERALS {
        literals.write_row(out, 0..literals.len());
    } else {
        out.indent();
        for start in (0..literals.len()).step_by(ROW_LITERALS) {
            out.item_line(start);
            literals.write_row(out, start..literals.len().min(start + ROW_LITERALS));
        }
        out.outdent();
    }
    write!(out, "}}");
}

pub(super) fn write_sparse_elements(out: &mut Lines, sparse: &SparseInitializer, detail: Detail) {
    let part = |array: &Array| match detail {
        Detail::Full => on_one_line(array),
        Detail::Golden => summary(array),
    };
    let (values, indices) = (part(&sparse.values.array), part(&sparse.indices.array));
    write!(out, r#"["{SPARSE_VALUES}": {}, "#, string(&values));
    write!(out, r#""{SPARSE_INDICES}": {}]"#, string(&indices));
}

/// A short text that identifies `array`: its type, then its elements or their digest.
pub(crate) fn summary(array: &Array) -> String {
    if fits_in_summary(array) {
        on_one_line(array)
    } else {
        format!("{} {DIGEST}:{:016x}", TypeText(&array.ty()), digest(array))
    }
}

/// Whether [`summary`] shows the elements.
pub(crate) fn fits_in_summary(array: &Array) -> bool {
    array.len() <= INLINE_LITERALS
}

fn on_one_line(array: &Array) -> String {
    let array = array.to_dense();
    let literals = Literals::new(&array);
    format!("{} {{{}}}", TypeText(&array.ty()), literals.row(0..literals.len()))
}

/// The 64-bit FNV-1a hash of the elements' little-endian bytes, in row-major order. Each string
/// follows its length, as eight bytes. Golden files hold this, so it must never change.
fn digest(array: &Array) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x0100_0000_01b3;
    let mut hash = OFFSET_BASIS;
    let mut absorb = |bytes: &[u8]| {
        for &byte in bytes {
            hash = (hash ^ u64::from(byte)).wrapping_mul(PRIME);
        }
    };
    absorb(array.to_dense().dense_bytes().unwrap_or_default());
    for text in array.values::<String>().unwrap_or_default().iter() {
        absorb(&(text.len() as u64).to_le_bytes());
        absorb(text.as_bytes());
    }
    hash
}

/// What stands between the braces, which mirrors a file's typed fields: a complex number is two
/// literals, a float of 16 bits or fewer is its bits, and 2- and 4-bit elements are packed.
enum Literals<'a> {
    Strings(Cow<'a, [String]>),
    Numbers { dtype: DataType, width: usize, bytes: Cow<'a, [u8]> },
}

impl<'a> Literals<'a> {
    fn new(dense: &'a Array) -> Self {
        let Some(bytes) = dense.dense_bytes() else {
            return Self::Strings(dense.values().unwrap_or_default());
        };
        let dtype = dense.dtype();
        let bytes = match dtype.bits() {
            Some(bits @ (2 | 4)) => bytes.chunks(8 / bits).map(|group| pack(group, bits)).collect(),
            _ => Cow::Borrowed(bytes),
        };
        let parts = if dtype.is_complex() { 2 } else { 1 };
        Self::Numbers { dtype, width: dtype.size_in_memory() / parts, bytes }
    }

    fn len(&self) -> usize {
        match self {
            Self::Strings(texts) => texts.len(),
            Self::Numbers { width, bytes, .. } => bytes.len() / width,
        }
    }

    fn write_row(&self, out: &mut Lines, range: Range<usize>) {
        write!(out, "{}", self.row(range.clone()));
        let meanings: Vec<f32> = range.filter_map(|position| self.float_at(position)).collect();
        if !meanings.is_empty() {
            out.comment(joined(meanings.iter().copied().map(float), ", ").to_string());
        }
    }

    fn row(&self, range: Range<usize>) -> impl Display {
        joined(range.map(|position| self.literal(position)), ", ")
    }

    fn literal(&self, position: usize) -> impl Display {
        use DataType::{Complex64, Complex128, F32, F64, I8, I16, I32, I64};
        fmt::from_fn(move |f| match self {
            Self::Strings(texts) => string(&texts[position]).fmt(f),
            Self::Numbers { dtype, width, bytes } => {
                let bits = bits_at(bytes, *width, position);
                let unused = 64 - 8 * width;
                match dtype {
                    F32 | Complex64 => float(f32::from_bits(bits as u32)).fmt(f),
                    F64 | Complex128 => float(f64::from_bits(bits)).fmt(f),
                    I8 | I16 | I32 | I64 => ((bits << unused).cast_signed() >> unused).fmt(f),
                    _ => bits.fmt(f),
                }
            }
        })
    }

    /// The number that the bits of a float of 6 to 16 bits stand for.
    fn float_at(&self, position: usize) -> Option<f32> {
        let Self::Numbers { dtype, width, bytes } = self else { return None };
        let bits = bits_at(bytes, *width, position) as u16;
        match dtype {
            DataType::F16 => Some(f16::from_bits(bits).to_f32()),
            DataType::BF16 => Some(bf16::from_bits(bits).to_f32()),
            _ if dtype.is_float() && dtype.bits() > Some(4) => {
                Some(Encoding::of(*dtype)?.decode(bits as u8) as f32)
            }
            _ => None,
        }
    }
}

fn bits_at(bytes: &[u8], width: usize, position: usize) -> u64 {
    let mut word = [0; 8];
    word[..width].copy_from_slice(&bytes[position * width..][..width]);
    u64::from_le_bytes(word)
}

/// The first element takes the lowest bits.
fn pack(elements: &[u8], bits: usize) -> u8 {
    elements.iter().rfold(0, |byte, element| byte << bits | element & ((1 << bits) - 1))
}

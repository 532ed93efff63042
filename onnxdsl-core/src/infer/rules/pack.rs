//! Codes of a few bits, packed into words or into blocks with their scales.

use super::expected::expect_scalars;
use super::layout::with_size;
use crate::infer::{Rule, Site};
use crate::ir::Operation;
use crate::{DataType, Dim, Op, Result, Shape, bail, ensure, error};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::DequantizePacked, dequantize_packed), (Op::Pack, pack), (Op::Unpack, unpack)];

/// How Pack and Unpack store codes: a group of them makes the digits of one number.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    pub radix: i64,
    pub group_size: i64,
    /// The bits that a group takes.
    pub width: i64,
}

impl Packing {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        let given = ["bits", "radix", "group_size"].map(|name| operation.optional_int(name));
        let (radix, group_size) = match given {
            [Some(bits @ 1..=8), None, None] => (1 << bits, 1),
            [None, Some(radix @ 2..=256), Some(group_size @ 1..)] => (radix, group_size),
            _ => bail!(
                "it takes either `bits` from 1 to 8, or `radix` from 2 to 256 and a positive `group_size`"
            ),
        };
        let numbers = u32::try_from(group_size).ok().and_then(|size| i64::checked_pow(radix, size));
        let numbers = numbers.ok_or_else(|| error!("{radix}^{group_size} does not fit int64"))?;
        Ok(Self { radix, group_size, width: i64::from((numbers - 1).ilog2() + 1) })
    }

    fn word_count(self, codes: &Dim, word: DataType) -> Dim {
        let rounded_up = |size: &Dim, divisor: i64| (size - 1).floor_div(divisor) + 1;
        let bits = rounded_up(codes, self.group_size) * self.width;
        rounded_up(&bits, 8 * word.size_in_memory() as i64)
    }
}

fn pack(site: &mut Site<'_>) -> Result<()> {
    let (axis, word) = (site.int("axis")?, site.dtype("output_type")?);
    let words = Packing::of(site)?.word_count(&site.shape(0).dim(axis), word);
    site.set_tensor(0, word, with_size(site.shape(0), axis, words)?);
    Ok(())
}

fn unpack(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1])?;
    let (packing, codes) = (Packing::of(site)?, site.input(1).only_size());
    ensure!(!matches!(codes, Dim::Fixed(..0)), "`count` is {codes}, which is negative");
    if let Some(word) = site.input(0).dtype() {
        let needed = packing.word_count(&codes, word);
        ensure!(codes.fixed().is_none() || needed != Dim::Unknown, "`count` is too large");
        let given = site.shape(0).dim(site.int("axis")?);
        ensure!(needed.unify(&given).is_ok(), "{codes} codes take {needed} words, not {given}");
    }
    site.set_shape(0, with_size(site.shape(0), site.int("axis")?, codes)?);
    Ok(())
}

/// The elements and the bytes of one block of DequantizePacked.
pub fn block_sizes(operation: &Operation<'_>) -> Result<[usize; 2]> {
    const FORMATS: &[(&str, [usize; 2])] = &[
        ("gguf:q4_0", [32, 18]),
        ("gguf:q4_1", [32, 20]),
        ("gguf:q5_0", [32, 22]),
        ("gguf:q5_1", [32, 24]),
        ("gguf:q8_0", [32, 34]),
        ("gguf:q8_1", [32, 36]),
        ("gguf:q2_k", [256, 84]),
        ("gguf:q3_k", [256, 110]),
        ("gguf:q4_k", [256, 144]),
        ("gguf:q5_k", [256, 176]),
        ("gguf:q6_k", [256, 210]),
        ("gguf:q8_k", [256, 292]),
        ("gguf:iq2_xxs", [256, 66]),
        ("gguf:iq2_xs", [256, 74]),
        ("gguf:iq3_xxs", [256, 98]),
        ("gguf:iq1_s", [256, 50]),
        ("gguf:iq4_nl", [32, 18]),
        ("gguf:iq3_s", [256, 110]),
        ("gguf:iq2_s", [256, 82]),
        ("gguf:iq4_xs", [256, 136]),
        ("gguf:iq1_m", [256, 56]),
        ("gguf:tq1_0", [256, 54]),
        ("gguf:tq2_0", [256, 66]),
        ("gguf:mxfp4", [32, 17]),
        ("gguf:nvfp4", [64, 36]),
        ("gguf:q1_0", [128, 18]),
        ("gguf:q2_0", [64, 18]),
    ];
    operation.choice("format", FORMATS)
}

fn dequantize_packed(site: &mut Site<'_>) -> Result<()> {
    let [elements, bytes] = block_sizes(site)?.map(|size| size as i64);
    let sizes = site.ints("shape")?;
    let shape: Shape = sizes.iter().copied().map(Dim::Fixed).collect();
    ensure!(
        sizes.last().is_some_and(|size| size % elements == 0),
        "`shape` is {shape}, but must end in a multiple of {elements}"
    );
    let needed = Shape::from([shape.element_count().floor_div(elements) * bytes]);
    let given = site.shape(0);
    ensure!(given.unify(&needed).is_ok(), "{shape} takes bytes of the shape {needed}, not {given}");
    site.set_tensor(0, site.dtype("output_dtype")?, shape);
    Ok(())
}

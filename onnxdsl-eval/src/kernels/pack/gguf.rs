//! The block formats of GGUF, each as a formula for the element at one position of a block.

use onnxdsl_core::element::{F4E2M1, F8E4M3FN, f16};
use onnxdsl_core::{Result, bail};

/// The levels of the formats `iq4_*`.
const UNEVEN_LEVELS: [i8; 16] =
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/// Fills in the elements of one block.
type Decoder = fn(Block<'_>, &mut [f32]);

pub(super) fn decoder(format: &str) -> Result<Decoder> {
    macro_rules! each {
        ($element:expr) => {
            |block, out| {
                let element: fn(Block<'_>, usize) -> f32 = $element;
                out.iter_mut().enumerate().for_each(|(i, value)| *value = element(block, i));
            }
        };
    }

    Ok(match format.trim_start_matches("gguf:") {
        "q1_0" => each!(|b, i| if b.code(2, 1, 1, i) == 1 { b.half(0) } else { -b.half(0) }),
        "q2_0" => each!(|b, i| b.scaled(0, b.code(2, 2, 1, i) - 1)),
        "q4_0" => each!(|b, i| b.scaled(0, b.code(2, 4, 16, i) - 8)),
        "q4_1" => each!(|b, i| b.scaled(0, b.code(4, 4, 16, i)) + b.half(2)),
        "q5_0" => each!(|b, i| b.scaled(0, b.five_bits(2, i) - 16)),
        "q5_1" => each!(|b, i| b.scaled(0, b.five_bits(4, i)) + b.half(2)),
        "q8_0" => each!(|b, i| b.scaled(0, b.signed(2 + i))),
        "q8_1" => each!(|b, i| b.scaled(0, b.signed(4 + i))),
        "q2_k" => each!(q2_k),
        "q3_k" => each!(q3_k),
        "q4_k" => each!(|b, i| b.with_minimum(i / 32, b.code(16, 4, 32, i))),
        "q5_k" => each!(q5_k),
        "q6_k" => each!(q6_k),
        "q8_k" => each!(|b, i| f32::from_le_bytes(b.bytes(0)) * b.signed(4 + i) as f32),
        "iq4_nl" => each!(|b, i| b.half(0) * uneven_level(b.code(2, 4, 16, i))),
        "iq4_xs" => each!(iq4_xs),
        "tq1_0" => each!(tq1_0),
        "tq2_0" => each!(|b, i| b.scaled(64, b.code(0, 2, 32, i) - 1)),
        "mxfp4" => each!(mxfp4),
        "nvfp4" => each!(nvfp4),
        _ => bail!(
            Unsupported,
            "the format {format:?} needs a codebook that the evaluator does not have"
        ),
    })
}

/// The bytes of one block. Methods take offsets into them.
#[derive(Clone, Copy)]
pub(super) struct Block<'a>(pub(super) &'a [u8]);

impl Block<'_> {
    fn bytes<const N: usize>(self, at: usize) -> [u8; N] {
        std::array::from_fn(|k| self.0[at + k])
    }

    fn signed(self, at: usize) -> i32 {
        self.0[at].cast_signed().into()
    }

    fn half(self, at: usize) -> f32 {
        f16::from_le_bytes(self.bytes(at)).into()
    }

    fn scaled(self, scale_at: usize, code: i32) -> f32 {
        self.half(scale_at) * code as f32
    }

    /// The `index`-th code of a field. The codes fill the lowest `bits` of `stripe` bytes, then
    /// the next `bits` of the same bytes, and so on until these are full.
    fn code(self, at: usize, bits: usize, stripe: usize, index: usize) -> i32 {
        let (layers, layer) = (8 / bits, index / stripe);
        let byte = self.0[at + layer / layers * stripe + index % stripe];
        i32::from(byte >> (layer % layers * bits)) & ((1 << bits) - 1)
    }

    /// Four bytes of highest bits come before the other bits.
    fn five_bits(self, at: usize, index: usize) -> i32 {
        self.code(at, 1, 1, index) << 4 | self.code(at + 4, 4, 16, index)
    }

    /// For `q4_k` and `q5_k`, whose eight groups have a scale and a minimum of six bits each.
    fn with_minimum(self, group: usize, code: i32) -> f32 {
        let [scale, minimum] = [0, 1].map(|which| {
            let byte = i32::from(self.0[4 + 4 * which + group % 4]);
            match group {
                ..4 => byte & 63,
                _ => byte >> 6 << 4 | self.code(12, 4, 4, 4 * which + group % 4),
            }
        });
        self.scaled(0, scale) * code as f32 - self.scaled(2, minimum)
    }
}

fn q2_k(b: Block<'_>, i: usize) -> f32 {
    let factors = i32::from(b.0[i / 16]);
    b.scaled(80, factors & 15) * b.code(16, 2, 32, i) as f32 - b.scaled(82, factors >> 4)
}

fn q3_k(b: Block<'_>, i: usize) -> f32 {
    let scale = b.code(104, 2, 4, i / 16) << 4 | b.code(96, 4, 8, i / 16);
    let code = b.code(0, 1, 32, i) << 2 | b.code(32, 2, 32, i);
    b.scaled(108, scale - 32) * (code - 4) as f32
}

fn q5_k(b: Block<'_>, i: usize) -> f32 {
    b.with_minimum(i / 32, b.code(16, 1, 32, i) << 4 | b.code(48, 4, 32, i))
}

fn q6_k(b: Block<'_>, i: usize) -> f32 {
    let code = b.code(128, 2, 32, i) << 4 | b.code(0, 4, 64, i);
    b.scaled(208, b.signed(192 + i / 16)) * (code - 32) as f32
}

fn uneven_level(code: i32) -> f32 {
    UNEVEN_LEVELS[code as usize].into()
}

fn iq4_xs(b: Block<'_>, i: usize) -> f32 {
    let scale = b.code(2, 2, 1, i / 32) << 4 | b.code(4, 4, 1, i / 32);
    b.scaled(0, scale - 32) * uneven_level(b.code(8, 4, 16, i))
}

/// A byte is a fraction of 256 whose digits in base 3 are the codes.
fn tq1_0(b: Block<'_>, i: usize) -> f32 {
    let (at, stripe, index) = match i {
        ..160 => (0, 32, i),
        160..240 => (32, 16, i - 160),
        _ => (48, 4, i - 240),
    };
    let fraction = b.0[at + index % stripe].wrapping_mul(3_u8.pow((index / stripe) as u32));
    b.scaled(52, i32::from(fraction) * 3 / 256 - 1)
}

/// Twice a `float4e2m1`, with no negative zero. The scales are halved to match.
fn doubled_fp4(code: i32) -> f32 {
    2.0 * F4E2M1::from_bits(code as u8).to_f32() + 0.0
}

fn mxfp4(b: Block<'_>, i: usize) -> f32 {
    libm::ldexpf(1.0, i32::from(b.0[0]) - 128) * doubled_fp4(b.code(1, 4, 16, i))
}

/// The scale is an unsigned `float8e4m3fn`, and the byte that would be NaN counts as zero.
fn nvfp4(b: Block<'_>, i: usize) -> f32 {
    let scale = match b.0[i / 16] {
        0x7f => 0.0,
        0xff => 480.0,
        byte => F8E4M3FN::from_bits(byte & 0x7f).to_f32(),
    };
    scale / 2.0 * doubled_fp4(b.code(4, 4, 8, i))
}

//! Vectors of sixteen lanes, for the loops that the compiler cannot be left to vectorise.

use std::array::from_fn;

use half::f16;
use half::slice::HalfFloatSliceExt;
use onnxdsl_core::element::Real;

use super::LANES;

/// What a lane holds: an `f32`, or a word that stands for an integer or for several small ones.
pub(crate) trait Lane: Real {
    const IS_FLOAT: bool;

    fn bits(self) -> u32;
    fn of_bits(bits: u32) -> Self;
}

impl Lane for f32 {
    const IS_FLOAT: bool = true;

    #[inline(always)]
    fn bits(self) -> u32 {
        self.to_bits()
    }

    #[inline(always)]
    fn of_bits(bits: u32) -> Self {
        Self::from_bits(bits)
    }
}

impl Lane for u32 {
    const IS_FLOAT: bool = false;

    #[inline(always)]
    fn bits(self) -> u32 {
        self
    }

    #[inline(always)]
    fn of_bits(bits: u32) -> Self {
        bits
    }
}

pub(crate) const CACHE_LINE: usize = size_of::<Line<f32>>();

/// One vector in memory. It fills one line of the cache.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Line<T>(pub(crate) [T; LANES]);

impl<T: Lane> Line<T> {
    pub(crate) fn flatten(lines: &mut [Self]) -> &mut [T] {
        const { assert!(size_of::<Self>() == size_of::<[T; LANES]>()) };
        // SAFETY: a line holds its elements and nothing else.
        unsafe { std::slice::from_raw_parts_mut(lines.as_mut_ptr().cast(), lines.len() * LANES) }
    }
}

/// A set of instructions. Having a value of the type proves that the processor has them.
pub(crate) trait Lanes: Copy {
    type Vector: Copy;
    /// The rows and the vectors in a row of the largest tile of sums that fits in the registers.
    const TILE: [usize; 2];

    fn load<T: Lane>(self, line: &[T; LANES]) -> Self::Vector;
    fn store<T: Lane>(self, vector: Self::Vector, line: &mut [T; LANES]);
    fn splat(self, bits: u32) -> Self::Vector;

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn subtract(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn multiply(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Rounds once, unless the processor is an x86 without FMA.
    fn add_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Wraps round.
    fn add_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds the four products of each lane's bytes. None of it saturates.
    fn add_byte_products(
        self,
        sum: Self::Vector,
        unsigned: Self::Vector,
        signed: Self::Vector,
    ) -> Self::Vector;

    /// `words >> shift & mask`, as floats.
    fn field(self, words: Self::Vector, shift: u32, mask: u32) -> Self::Vector;
    fn widen(self, halves: &[f16; LANES]) -> Self::Vector;
    fn narrow(self, floats: Self::Vector) -> [f16; LANES];

    fn transpose(self, rows: [Self::Vector; LANES]) -> [Self::Vector; LANES];

    /// Has the compiler compute `vector` here. It would otherwise load all operands of a tile first,
    /// and then keep some of its sums in memory, which takes a quarter longer.
    #[inline(always)]
    fn pin(self, vector: Self::Vector) -> Self::Vector {
        vector
    }

    /// Starts to fetch what will be read soon. Any address is allowed.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}
}

/// Work that is compiled once for each set of instructions. `run` must be `#[inline(always)]`.
pub(crate) trait Task {
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    const MULTIPLIES_BYTES: bool = false;

    fn run<L: Lanes>(self, lanes: L);
}

/// Plain loops, which the compiler turns into whatever vectors every processor of the target has.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// Elsewhere, `mul_add` would be a slow call.
pub(crate) const PORTABLE_FUSES: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

impl Lanes for Portable {
    type Vector = [f32; LANES];
    const TILE: [usize; 2] = [if cfg!(target_arch = "aarch64") { 6 } else { 2 }, 1];

    #[inline(always)]
    fn load<T: Lane>(self, line: &[T; LANES]) -> Self::Vector {
        from_fn(|k| f32::from_bits(line[k].bits()))
    }

    #[inline(always)]
    fn store<T: Lane>(self, vector: Self::Vector, line: &mut [T; LANES]) {
        *line = from_fn(|k| T::of_bits(vector[k].to_bits()));
    }

    #[inline(always)]
    fn splat(self, bits: u32) -> Self::Vector {
        [f32::from_bits(bits); LANES]
    }

    #[inline(always)]
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        from_fn(|k| a[k] + b[k])
    }

    #[inline(always)]
    fn subtract(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        from_fn(|k| a[k] - b[k])
    }

    #[inline(always)]
    fn multiply(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        from_fn(|k| a[k] * b[k])
    }

    #[inline(always)]
    fn add_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        from_fn(|k| if PORTABLE_FUSES { a[k].mul_add(b[k], sum[k]) } else { a[k] * b[k] + sum[k] })
    }

    #[inline(always)]
    fn add_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        from_fn(|k| f32::from_bits(a[k].to_bits().wrapping_add(b[k].to_bits())))
    }

    #[inline(always)]
    fn add_byte_products(
        self,
        sum: Self::Vector,
        unsigned: Self::Vector,
        signed: Self::Vector,
    ) -> Self::Vector {
        let products = from_fn(|k| {
            let (a, b) = (unsigned[k].to_bits(), signed[k].to_bits() as i32);
            let product = |shift: u32| (a >> shift & 255) as i32 * (b << (24 - shift) >> 24);
            f32::from_bits((product(0) + product(8) + product(16) + product(24)) as u32)
        });
        self.add_words(sum, products)
    }

    #[inline(always)]
    fn field(self, words: Self::Vector, shift: u32, mask: u32) -> Self::Vector {
        from_fn(|k| (words[k].to_bits() >> shift & mask) as i32 as f32)
    }

    #[inline(always)]
    fn widen(self, halves: &[f16; LANES]) -> Self::Vector {
        let mut vector = [0.0; LANES];
        halves.convert_to_f32_slice(&mut vector);
        vector
    }

    #[inline(always)]
    fn narrow(self, floats: Self::Vector) -> [f16; LANES] {
        let mut halves = [f16::ZERO; LANES];
        halves.convert_from_f32_slice(&floats);
        halves
    }

    #[inline(always)]
    fn transpose(self, rows: [Self::Vector; LANES]) -> [Self::Vector; LANES] {
        from_fn(|column| from_fn(|row| rows[row][column]))
    }
}

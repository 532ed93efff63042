//! The vectors of x86-64. The intrinsics are `unsafe` only for want of a check of the processor,
//! and [`run`] makes the sole values of these types after that check.

use std::arch::asm;
use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

use half::f16;

use super::LANES;
use super::dispatch::Vectors;
use super::lanes::{Lane, Lanes, Task};

/// From the plainest to the best.
pub(super) fn detect() -> impl Iterator<Item = Vectors> {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    let avx2 = has!("avx2", "fma", "f16c");
    let avx512 = avx2 && has!("avx512f", "avx512bw", "avx512dq", "avx512vl");
    let sets = [
        (Vectors::Avx2, avx2),
        (Vectors::Avx2Vnni, avx2 && has!("avxvnni")),
        (Vectors::Avx512, avx512),
        (Vectors::Avx512Vnni, avx512 && has!("avx512vnni")),
    ];
    sets.into_iter().filter_map(|(vectors, is_present)| is_present.then_some(vectors))
}

macro_rules! with_features {
    ($($name:ident: $features:literal,)*) => {$(
        #[target_feature(enable = $features)]
        pub(super) fn $name<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
    )*};
}

with_features! {
    with_avx2: "avx2,fma,f16c",
    with_avx2_vnni: "avx2,fma,f16c,avxvnni",
    with_avx512: "avx512f,avx512bw,avx512dq,avx512vl",
    with_avx512_vnni: "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni",
}

/// # Safety
///
/// [`detect`] gives `vectors`.
#[inline]
pub(super) unsafe fn run<T: Task>(vectors: Vectors, task: T) {
    macro_rules! run {
        ($with:ident, $lanes:expr) => {
            // SAFETY: the caller vouches for the processor.
            unsafe {
                $with(
                    #[inline(always)]
                    || task.run($lanes),
                )
            }
        };
    }
    // The other tasks are not compiled for VNNI.
    if const { T::MULTIPLIES_BYTES } {
        match vectors {
            Vectors::Avx2Vnni => return run!(with_avx2_vnni, Avx2::<true>(())),
            Vectors::Avx512Vnni => return run!(with_avx512_vnni, Avx512::<true>(())),
            _ => {}
        }
    }
    if vectors >= Vectors::Avx512 {
        run!(with_avx512, Avx512::<false>(()));
    } else {
        run!(with_avx2, Avx2::<false>(()));
    }
}

/// Defines methods of [`Lanes`] whose bodies call intrinsics.
macro_rules! methods {
    ($(fn $name:ident$(<$T:ident>)?($($argument:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name$(<$T: Lane>)?(self, $($argument: $ty),*) $(-> $result)? {
            // SAFETY: `self` proves that the processor has the instructions. Sixteen lanes have
            // the size of a vector, and both accept any bits.
            unsafe { $body }
        }
    )*};
}

#[derive(Clone, Copy)]
struct Avx512<const HAS_VNNI: bool>(());

impl<const HAS_VNNI: bool> Lanes for Avx512<HAS_VNNI> {
    type Vector = __m512;
    const TILE: [usize; 2] = [6, 4];

    methods! {
        fn load<T>(line: &[T; LANES]) -> __m512 { line.as_ptr().cast::<__m512>().read_unaligned() }
        fn store<T>(vector: __m512, line: &mut [T; LANES]) { line.as_mut_ptr().cast::<Self::Vector>().write_unaligned(vector) }
        fn splat(bits: u32) -> __m512 { _mm512_set1_ps(f32::from_bits(bits)) }
        fn add(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn subtract(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn multiply(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn add_product(sum: __m512, a: __m512, b: __m512) -> __m512 { _mm512_fmadd_ps(a, b, sum) }

        fn add_words(a: __m512, b: __m512) -> __m512 {
            _mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(a), _mm512_castps_si512(b)))
        }

        fn add_byte_products(sum: __m512, unsigned: __m512, signed: __m512) -> __m512 {
            let [sum, a, b] = transmute::<[__m512; 3], [__m512i; 3]>([sum, unsigned, signed]);
            _mm512_castsi512_ps(if const { HAS_VNNI } {
                _mm512_dpbusd_epi32(sum, a, b)
            } else {
                let low_a = _mm512_and_si512(a, _mm512_set1_epi16(255));
                let low = _mm512_madd_epi16(low_a, _mm512_srai_epi16(_mm512_slli_epi16(b, 8), 8));
                let high = _mm512_madd_epi16(_mm512_srli_epi16(a, 8), _mm512_srai_epi16(b, 8));
                _mm512_add_epi32(sum, _mm512_add_epi32(low, high))
            })
        }

        fn field(words: __m512, shift: u32, mask: u32) -> __m512 {
            let shifted = _mm512_srlv_epi32(_mm512_castps_si512(words), _mm512_set1_epi32(shift as i32));
            _mm512_cvtepi32_ps(_mm512_and_si512(shifted, _mm512_set1_epi32(mask as i32)))
        }

        fn widen(halves: &[f16; LANES]) -> __m512 {
            _mm512_cvtph_ps(transmute::<[f16; LANES], __m256i>(*halves))
        }

        fn narrow(floats: __m512) -> [f16; LANES] {
            transmute::<__m256i, [f16; LANES]>(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats))
        }

        // Zipping the first half of the rows with the second, four times over, transposes them.
        fn transpose(rows: [__m512; LANES]) -> [__m512; LANES] {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let (mut rows, picks) = (rows, [low, _mm512_add_epi32(low, _mm512_set1_epi32(8))]);
            for _ in 0..LANES.ilog2() {
                let before = rows;
                for (k, row) in rows.iter_mut().enumerate() {
                    *row = _mm512_permutex2var_ps(before[k / 2], picks[k % 2], before[k / 2 + LANES / 2]);
                }
            }
            rows
        }

        fn pin(vector: __m512) -> __m512 { pin_512(vector) }
        fn prefetch(address: *const u8) { _mm_prefetch(address.cast(), _MM_HINT_T1) }
    }
}

#[derive(Clone, Copy)]
struct Avx2<const HAS_VNNI: bool>(());

type Pair = [__m256; 2];

/// Applies an intrinsic to both halves of its operands.
macro_rules! halves {
    ($function:path: $($operand:ident),*) => {
        [$function($($operand[0]),*), $function($($operand[1]),*)]
    };
}

impl<const HAS_VNNI: bool> Lanes for Avx2<HAS_VNNI> {
    type Vector = Pair;
    const TILE: [usize; 2] = [6, 1];

    methods! {
        fn load<T>(line: &[T; LANES]) -> Pair { line.as_ptr().cast::<Pair>().read_unaligned() }
        fn store<T>(vector: Pair, line: &mut [T; LANES]) { line.as_mut_ptr().cast::<Self::Vector>().write_unaligned(vector) }
        fn splat(bits: u32) -> Pair { [_mm256_set1_ps(f32::from_bits(bits)); 2] }
        fn add(a: Pair, b: Pair) -> Pair { halves!(_mm256_add_ps: a, b) }
        fn subtract(a: Pair, b: Pair) -> Pair { halves!(_mm256_sub_ps: a, b) }
        fn multiply(a: Pair, b: Pair) -> Pair { halves!(_mm256_mul_ps: a, b) }
        fn add_product(sum: Pair, a: Pair, b: Pair) -> Pair { halves!(_mm256_fmadd_ps: a, b, sum) }

        fn add_words(a: Pair, b: Pair) -> Pair {
            let [a, b] = transmute::<[Pair; 2], [[__m256i; 2]; 2]>([a, b]);
            transmute::<[__m256i; 2], Pair>(halves!(_mm256_add_epi32: a, b))
        }

        fn add_byte_products(sum: Pair, unsigned: Pair, signed: Pair) -> Pair {
            let [sum, a, b] = transmute::<[Pair; 3], [[__m256i; 2]; 3]>([sum, unsigned, signed]);
            transmute::<[__m256i; 2], Pair>(if const { HAS_VNNI } {
                halves!(_mm256_dpbusd_avx_epi32: sum, a, b)
            } else {
                halves!(add_byte_products: sum, a, b)
            })
        }

        fn field(words: Pair, shift: u32, mask: u32) -> Pair {
            let words = transmute::<Pair, [__m256i; 2]>(words);
            let (shift, mask) = ([_mm256_set1_epi32(shift as i32); 2], [_mm256_set1_epi32(mask as i32); 2]);
            let shifted = halves!(_mm256_srlv_epi32: words, shift);
            let masked = halves!(_mm256_and_si256: shifted, mask);
            halves!(_mm256_cvtepi32_ps: masked)
        }

        fn widen(halves: &[f16; LANES]) -> Pair {
            let halves = transmute::<[f16; LANES], [__m128i; 2]>(*halves);
            halves!(_mm256_cvtph_ps: halves)
        }

        fn narrow(floats: Pair) -> [f16; LANES] {
            transmute::<[__m128i; 2], [f16; LANES]>(halves!(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>: floats))
        }

        fn transpose(rows: [Pair; LANES]) -> [Pair; LANES] {
            let mut columns = rows;
            for (down, across) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let quarter = transpose_eight(from_fn(|k| rows[down * 8 + k][across]));
                (0..8).for_each(|k| columns[across * 8 + k][down] = quarter[k]);
            }
            columns
        }

        fn pin(vector: Pair) -> Pair { halves!(pin_256: vector) }
        fn prefetch(address: *const u8) { _mm_prefetch(address.cast(), _MM_HINT_T1) }
    }
}

/// Widens the bytes first, since the instruction for pairs of bytes saturates.
#[inline]
#[target_feature(enable = "avx2")]
fn add_byte_products(sum: __m256i, unsigned: __m256i, signed: __m256i) -> __m256i {
    let low_unsigned = _mm256_and_si256(unsigned, _mm256_set1_epi16(255));
    let low = _mm256_madd_epi16(low_unsigned, _mm256_srai_epi16(_mm256_slli_epi16(signed, 8), 8));
    let high = _mm256_madd_epi16(_mm256_srli_epi16(unsigned, 8), _mm256_srai_epi16(signed, 8));
    _mm256_add_epi32(sum, _mm256_add_epi32(low, high))
}

#[inline]
#[target_feature(enable = "avx")]
fn transpose_eight([a, b, c, d, e, f, g, h]: [__m256; 8]) -> [__m256; 8] {
    let zip = |x, y| [_mm256_unpacklo_ps(x, y), _mm256_unpackhi_ps(x, y)];
    // Each half of a vector on its own, as a square of four.
    let squares = |a, b, c, d| {
        let ([ac_low, ac_high], [bd_low, bd_high]) = (zip(a, c), zip(b, d));
        let ([first, second], [third, fourth]) = (zip(ac_low, bd_low), zip(ac_high, bd_high));
        [first, second, third, fourth]
    };
    let (top, bottom) = (squares(a, b, c, d), squares(e, f, g, h));
    let left = |k: usize| _mm256_permute2f128_ps::<0x20>(top[k], bottom[k]);
    let right = |k: usize| _mm256_permute2f128_ps::<0x31>(top[k], bottom[k]);
    [left(0), left(1), left(2), left(3), right(0), right(1), right(2), right(3)]
}

macro_rules! pins {
    ($($name:ident: $ty:ty, $registers:ident, $feature:literal;)*) => {$(
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(mut vector: $ty) -> $ty {
            // SAFETY: there is no instruction in it.
            unsafe { asm!("/* {} */", inout($registers) vector, options(nomem, nostack, preserves_flags)) };
            vector
        }
    )*};
}

pins! {
    pin_256: __m256, ymm_reg, "avx";
    pin_512: __m512, zmm_reg, "avx512f";
}

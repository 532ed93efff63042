//! Chooses vector instructions when the program runs.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// Evaluates an expression with the widest vectors that this processor has. Only what is inlined
/// into the expression gains.
macro_rules! widest {
    ($body:expr) => {
        $crate::vector::dispatch::call(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use widest;

/// A set of vector instructions. Each has those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Vectors {
    Baseline,
    Avx2,
    Avx512,
}

static LIMIT: AtomicU8 = AtomicU8::new(u8::MAX);

impl Vectors {
    /// The widest that this processor has, this build was compiled for, and the limit allows.
    #[inline]
    pub fn in_use() -> Self {
        // Unoptimised code is not vectorised, so more copies of it would only slow the build.
        #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
        {
            let limit = LIMIT.load(Relaxed);
            if is_x86_feature_detected!("avx512f") && limit >= Self::Avx512 as u8 {
                return Self::Avx512;
            }
            if is_x86_feature_detected!("avx2") && limit >= Self::Avx2 as u8 {
                return Self::Avx2;
            }
        }
        Self::Baseline
    }

    /// Keeps every thread from using wider ones, so that a test can take each path.
    pub fn set_as_limit(self) {
        LIMIT.store(self as u8, Relaxed);
    }
}

#[inline(always)]
pub(crate) fn call<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    {
        #[target_feature(enable = "avx512f")]
        fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
            body()
        }

        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }

        match Vectors::in_use() {
            // SAFETY: the processor has the feature.
            Vectors::Avx512 => return unsafe { with_avx512(body) },
            // SAFETY: the processor has the feature.
            Vectors::Avx2 => return unsafe { with_avx2(body) },
            Vectors::Baseline => {}
        }
    }
    body()
}

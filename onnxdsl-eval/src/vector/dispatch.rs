//! Chooses vector instructions when the program runs.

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

#[inline(always)]
pub(crate) fn call<R>(body: impl FnOnce() -> R) -> R {
    // Unoptimised code is not vectorised, so more copies of it would only slow the build.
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

        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has the feature.
            return unsafe { with_avx512(body) };
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature.
            return unsafe { with_avx2(body) };
        }
    }
    body()
}

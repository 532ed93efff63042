//! Chooses vector instructions when the program runs.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::lanes::{Portable, Task};
#[cfg(target_arch = "x86_64")]
use super::x86;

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

/// A set of vector instructions. VNNI multiplies bytes.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Vectors {
    Baseline,
    Avx2,
    Avx2Vnni,
    Avx512,
    Avx512Vnni,
}

/// How many of the best that are available go unused.
static UNUSED: AtomicUsize = AtomicUsize::new(0);

/// From the plainest to the best.
static AVAILABLE: LazyLock<Vec<Vectors>> = LazyLock::new(|| {
    let sets = std::iter::once(Vectors::Baseline);
    #[cfg(target_arch = "x86_64")]
    let sets = sets.chain(x86::detect());
    sets.collect()
});

impl Vectors {
    /// Those that this processor has.
    pub fn available() -> &'static [Self] {
        &AVAILABLE
    }

    /// The best that this processor has and the limit allows.
    #[inline]
    pub fn in_use() -> Self {
        AVAILABLE[AVAILABLE.len() - 1 - UNUSED.load(Relaxed)]
    }

    /// Keeps every thread from using better ones, so that a test can take each path.
    pub fn set_as_limit(self) {
        UNUSED.store(AVAILABLE.iter().filter(|&&it| it > self).count(), Relaxed);
    }

    /// Runs a task that is written in vectors.
    #[inline]
    pub(crate) fn run<T: Task>(self, task: T) {
        assert!(AVAILABLE.contains(&self), "this processor lacks {self:?}");
        #[cfg(target_arch = "x86_64")]
        if self != Self::Baseline {
            // SAFETY: the processor has them.
            return unsafe { x86::run(self, task) };
        }
        task.run(Portable);
    }
}

#[inline(always)]
pub(crate) fn call<R>(body: impl FnOnce() -> R) -> R {
    // Unoptimised code is not vectorised, so more copies of it would only slow the build.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    match Vectors::in_use() {
        // SAFETY: the processor has them.
        Vectors::Avx512 | Vectors::Avx512Vnni => return unsafe { x86::with_avx512(body) },
        // SAFETY: the processor has them.
        Vectors::Avx2 | Vectors::Avx2Vnni => return unsafe { x86::with_avx2(body) },
        Vectors::Baseline => {}
    }
    body()
}

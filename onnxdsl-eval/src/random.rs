//! Where random operators get their numbers.

use std::cell::RefCell;

use fastrand::Rng;

thread_local! {
    /// Not `fastrand`'s own, which any other code on the thread may draw from or seed.
    static GENERATOR: RefCell<Rng> = RefCell::new(Rng::new());
}

/// Runs `body` so that the random operators it evaluates on this thread depend only on `seed` and
/// on their order. A node with a `seed` attribute of its own is not affected.
pub fn with_seed<R>(seed: u64, body: impl FnOnce() -> R) -> R {
    struct Restore(Rng);

    impl Drop for Restore {
        fn drop(&mut self) {
            GENERATOR.with_borrow_mut(|generator| std::mem::swap(generator, &mut self.0));
        }
    }

    let _outer = Restore(GENERATOR.replace(Rng::with_seed(seed)));
    body()
}

/// The next seed that this thread's generator gives.
pub fn next_seed() -> u64 {
    GENERATOR.with_borrow_mut(|generator| generator.u64(..))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_decides_the_draws_in_its_scope_alone() {
        let plain = with_seed(1, || [next_seed(), next_seed()]);
        let interrupted = with_seed(1, || {
            let first = next_seed();
            assert_ne!(with_seed(2, next_seed), first);
            [first, next_seed()]
        });
        assert_eq!(plain, interrupted);
        assert_ne!(plain[0], plain[1]);
    }
}

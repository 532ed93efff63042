//! Where random operators get their numbers.

use std::collections::BTreeSet;

use fastrand::Rng;
use onnxdsl_core::Scoped;

use crate::context::context;

/// Each run of a random operator is one draw, and takes one seed.
#[derive(Default)]
pub(crate) struct Seeds {
    generator: Rng,
    /// The positions of the seeds that no draw gets.
    skipped: BTreeSet<usize>,
    position: usize,
    draws: usize,
}

/// Runs `body` so that the random operators it evaluates on this thread depend only on `seed` and
/// on their order. A node with a `seed` attribute of its own is not affected.
pub fn with_seed<R>(seed: u64, body: impl FnOnce() -> R) -> R {
    with_seed_skipping(seed, BTreeSet::new(), body)
}

/// Repeats the draws of a [`with_seed`], for code that lacks those at the `skipped` positions.
pub fn with_seed_skipping<R>(seed: u64, skipped: BTreeSet<usize>, body: impl FnOnce() -> R) -> R {
    let seeds = Seeds { generator: Rng::with_seed(seed), skipped, position: 0, draws: 0 };
    let _seeded = Scoped::set(Some(seeds), |seeds| context(|it| it.seeds.replace(seeds)));
    body()
}

/// The next seed that this thread's generator gives.
pub fn next_seed() -> u64 {
    with_seeds(|seeds| {
        while seeds.skipped.contains(&seeds.position) {
            seeds.generator.u64(..);
            seeds.position += 1;
        }
        seeds.position += 1;
        seeds.draws += 1;
        seeds.generator.u64(..)
    })
}

/// How many draws the innermost [`with_seed`] has served.
pub fn draw_count() -> usize {
    with_seeds(|seeds| seeds.draws)
}

fn with_seeds<R>(action: impl FnOnce(&mut Seeds) -> R) -> R {
    context(|it| action(it.seeds.borrow_mut().get_or_insert_default()))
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

    #[test]
    fn the_draws_that_are_not_skipped_keep_their_seeds() {
        let all: [u64; 5] = with_seed(1, || std::array::from_fn(|_| next_seed()));
        let rest = || ([next_seed(), next_seed()], draw_count());
        assert_eq!(with_seed_skipping(1, [0, 2, 3].into(), rest), ([all[1], all[4]], 2));
    }
}

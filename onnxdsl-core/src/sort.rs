//! Stable sorts that share one copy of the algorithm.
//!
//! Each use of the standard library's sorts compiles to ten kilobytes of its own. These are for all
//! lists but those that an inner loop sorts, and the elements of tensors.

use std::cmp::Ordering;

pub trait Arrange<T> {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Computes each key once.
    fn arrange_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);

    fn arrange(&mut self)
    where
        T: Ord,
    {
        self.arrange_by(T::cmp);
    }
}

impl<T> Arrange<T> for [T] {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in swaps(self.len(), &|a, b| compare(&self[a], &self[b])) {
            self.swap(a, b);
        }
    }

    fn arrange_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys = Vec::from_iter(self.iter().map(key));
        for (a, b) in swaps(keys.len(), &|a, b| keys[a].cmp(&keys[b])) {
            self.swap(a, b);
        }
    }
}

/// What puts the positions below `len` in order.
fn swaps(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut swaps = Vec::new();
    if (1..len).all(|next| compare(next - 1, next).is_le()) {
        return swaps;
    }
    let mut sources = Vec::from_iter(0..len);
    sources.sort_by(|&a, &b| compare(a, b));
    for start in 0..len {
        let mut position = start;
        while sources[position] != start {
            let source = std::mem::replace(&mut sources[position], position);
            swaps.push((position, source));
            position = source;
        }
        sources[position] = position;
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_order_of_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let mut expected = Vec::from_iter((0..len).map(|position| (random.u8(..9), position)));
            let (mut by_key, mut by_order) = (expected.clone(), expected.clone());
            expected.sort_by_key(|it| it.0);
            by_key.arrange_by_key(|it| it.0);
            by_order.arrange_by(|a, b| a.0.cmp(&b.0));
            assert_eq!((&by_key, &by_order), (&expected, &expected));
        }
    }
}

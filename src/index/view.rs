//! Eager reads that need only a new view, and so no operator.

use onnxdsl_core::infer::sliced;
use onnxdsl_core::{Array, Dims};

use super::{IndexItem, Scalar, Slice};

/// `None` if an item is a tensor, if nothing changes, and for a mistake, which the operators name.
pub(super) fn view(array: &Array, items: &[IndexItem]) -> Option<Array> {
    if items.iter().all(IndexItem::keeps_everything) {
        return None;
    }
    let (mut view, mut axis, mut has_ellipsis) = (array.clone(), 0, false);
    for (position, item) in items.iter().enumerate() {
        match item {
            IndexItem::Integer(index) => {
                let size = *view.dims().get(axis)? as i64;
                let index = usize::try_from(if *index < 0 { index + size } else { *index }).ok()?;
                view = view.at(axis, index).ok()?;
            }
            IndexItem::Slice(slice) => {
                view = cut(view, axis, slice)?;
                axis += 1;
            }
            IndexItem::NewAxis => {
                let mut dims = Dims::from_slice(view.dims());
                dims.insert(axis, 1);
                view = view.reshaped(&dims).ok()?;
                axis += 1;
            }
            IndexItem::Ellipsis if !std::mem::replace(&mut has_ellipsis, true) => {
                let later =
                    items[position + 1..].iter().filter(|it| !matches!(it, IndexItem::NewAxis));
                axis = view.rank().checked_sub(later.count()).filter(|&next| next >= axis)?;
            }
            _ => return None,
        }
    }
    Some(view)
}

fn cut(view: Array, axis: usize, slice: &Slice) -> Option<Array> {
    let known = |part: &Option<Scalar>, default: i64| match part {
        None => Some(default),
        Some(Scalar::Known(value)) => Some(*value),
        Some(Scalar::Tensor(_)) => None,
    };
    let (size, step) =
        (*view.dims().get(axis)? as i64, known(&slice.step, 1).filter(|&it| it != 0)?);
    let (first, last) = if step > 0 { (0, i64::MAX) } else { (-1, i64::MIN) };
    let (start, stop) = (known(&slice.start, first)?, known(&slice.stop, last)?);
    // Unlike Slice, NumPy keeps nothing when it goes backward from before the first element.
    let stop = if step < 0 && start < -size { 0 } else { stop };
    sliced(view, &[start], &[stop], Some(&[axis as i64]), Some(&[step])).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::index::read_with_operators;

    fn item() -> impl Strategy<Value = IndexItem> {
        let extreme = proptest::sample::select(&[i64::MIN, i32::MAX as i64, i64::MAX]);
        let number = prop_oneof![8 => -5..5_i64, 1 => extreme];
        let part = || proptest::option::of(number.clone().prop_map(Scalar::Known));
        let slice = |(start, stop, step)| IndexItem::Slice(Slice { start, stop, step });
        prop_oneof![
            4 => (part(), part(), part()).prop_map(slice),
            2 => number.clone().prop_map(IndexItem::Integer),
            1 => Just(IndexItem::NewAxis),
            1 => Just(IndexItem::Ellipsis),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_gives_what_the_operators_give(
            dims in proptest::collection::vec(0..5_usize, 0..4),
            items in proptest::collection::vec(item(), 1..4),
        ) {
            let array = Array::from_vec(&dims, (0..dims.iter().product::<usize>() as i32).collect())?;
            let expected = read_with_operators(&array.clone().into(), &items).ok();
            let expected = expected.as_ref().and_then(|it| it.constant());
            let changes = !items.iter().all(IndexItem::keeps_everything);
            prop_assert_eq!(view(&array, &items), expected.filter(|_| changes).cloned());
        }
    }
}

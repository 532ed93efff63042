//! Masks against plain loops, and their mistakes.

use onnxdsl::prelude::*;
use onnxdsl::{Index, StridedSlice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{assert_mentions, in_each_runtime};

const DIMS: [i64; 4] = [3, 4, 3, 5];

/// The positions that a slice visits, by Python's rule.
fn visited(size: i64, begin: Option<i64>, end: Option<i64>, stride: i64) -> Vec<i64> {
    let (low, high) = if stride > 0 { (0, size) } else { (-1, size - 1) };
    let (first, last) = if stride > 0 { (low, high) } else { (high, low) };
    let resolve = |bound: i64| if bound < 0 { bound + size } else { bound }.clamp(low, high);
    let (begin, end) = (begin.map_or(first, resolve), end.map_or(last, resolve));
    (0..).map(|k| begin + k * stride).take_while(|at| (end - at) * stride > 0).collect()
}

/// The result on a tensor of `DIMS` that counts from zero, or `None` if a position is missing.
fn by_loops(masks: &StridedSlice) -> Option<Tensor<i64>> {
    let count = masks.begin.len();
    let taken = count - (masks.ellipsis_mask | masks.new_axis_mask).count_ones() as usize;
    let (mut sizes, mut dims, mut picks) = (DIMS.into_iter(), Vec::new(), Vec::new());
    // One more round stands for the ellipsis that is implied at the end.
    for k in 0..=count {
        let is_in = |mask: u64| mask & (1 << k) != 0;
        if k == count || is_in(masks.ellipsis_mask) {
            for size in sizes.by_ref().take(DIMS.len() - taken) {
                dims.push(size as usize);
                picks.push((0..size).collect());
            }
        } else if is_in(masks.new_axis_mask) {
            dims.push(1);
        } else if is_in(masks.shrink_axis_mask) {
            let (size, at) = (sizes.next()?, masks.begin[k]);
            picks.push((-size..size).contains(&at).then(|| vec![at.rem_euclid(size)])?);
        } else {
            let begin = (!is_in(masks.begin_mask)).then_some(masks.begin[k]);
            let end = (!is_in(masks.end_mask)).then_some(masks.end[k]);
            let positions = visited(sizes.next()?, begin, end, masks.strides[k]);
            dims.push(positions.len());
            picks.push(positions);
        }
    }
    let mut flat = vec![0];
    for (positions, size) in picks.iter().zip(DIMS) {
        flat = flat
            .iter()
            .flat_map(|outer| positions.iter().map(move |at| outer * size + at))
            .collect();
    }
    Tensor::from_vec(dims, flat).ok()
}

fn masks() -> impl Strategy<Value = StridedSlice> {
    let item = (-5..5_i64, -6..6_i64, prop_oneof![-3..0_i64, 1..4_i64]);
    (prop::collection::vec(item, 0..=4), any::<[u64; 6]>(), 0..8).prop_map(
        |(items, bits, ellipsis)| {
            let used = (1 << items.len()) - 1;
            StridedSlice {
                begin: items.iter().map(|item| item.0).collect(),
                end: items.iter().map(|item| item.1).collect(),
                strides: items.iter().map(|item| item.2).collect(),
                begin_mask: bits[0] & used,
                end_mask: bits[1] & used,
                ellipsis_mask: (1_u64 << ellipsis) & used,
                new_axis_mask: bits[2] & bits[3] & used,
                shrink_axis_mask: bits[4] & bits[5] & used,
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn masks_select_what_plain_loops_do(masks in masks()) {
        let x = Tensor::<i64>::arange(0, DIMS.iter().product::<i64>(), 1).reshape(DIMS);
        let index = Index::try_from(&masks).unwrap();
        let expected = by_loops(&masks);
        prop_assert_eq!(&onnxdsl::attempt(|| x.at(&index)).ok(), &expected);
        prop_assert_eq!(by_loops(&StridedSlice::try_from(&index).unwrap()), expected);
    }

    #[test]
    fn masks_write_where_plain_loops_read(masks in masks(), whole in any::<u64>()) {
        // Items that keep a whole axis are rare by chance, and a write treats them apart.
        let whole = whole & ((1 << masks.begin.len()) - 1);
        let (begin_mask, end_mask) = (masks.begin_mask | whole, masks.end_mask | whole);
        let stride = |(k, &stride): (usize, &i64)| if whole >> k & 1 == 1 { 1 } else { stride };
        let strides = masks.strides.iter().enumerate().map(stride).collect();
        let masks = StridedSlice { begin_mask, end_mask, strides, ..masks };
        let Some(positions) = by_loops(&masks) else { return Ok(()) };

        let x = Tensor::<i64>::arange(0, DIMS.iter().product::<i64>(), 1).reshape(DIMS);
        let cell = |&at: &i64| if positions.contains(&at) { -1 - at } else { at };
        let expected = x.iter().map(cell).collect::<Tensor<i64>>().reshape(DIMS);
        let written = |mut x: Tensor<i64>| {
            x.set_at(Index::try_from(&masks).unwrap(), -1 - &positions);
            x
        };
        prop_assert_eq!(&written(x.clone()), &expected);
        let export = Export::new("write", |graph| {
            let x = graph.input("x", shape![a, b, c, d]);
            graph.output("y", written(x));
        });
        for outcome in in_each_runtime::<Tensor<i64>>(&export.build().unwrap(), &x) {
            prop_assert_eq!(&outcome.unwrap(), &expected);
        }
    }
}

#[test]
fn what_the_other_form_cannot_hold_is_an_error() {
    let valid = StridedSlice::try_from(&ix![1:2]).unwrap();
    let failure = |masks| Index::try_from(&masks).unwrap_err();
    assert_mentions(failure(StridedSlice { end: vec![], ..valid.clone() }), &["1, 0 and 1"]);
    assert_mentions(failure(StridedSlice { end_mask: 2, ..valid }), &["end_mask", "only 1"]);
    assert_mentions(StridedSlice::try_from(&ix![[0, 1]]).unwrap_err(), &["only numbers"]);
}

//! Diagonals and triangles against plain loops, eagerly and in graphs.

use onnxdsl::element::{Complex32, F8E5M2, I4};
use onnxdsl::ndarray::{ArrayD, Dimension};
use onnxdsl::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::assert_mentions;

#[script]
fn parts<T: Element>(
    #[shape(a, b, c)] x: &Tensor<T>,
    axes: [i64; 2],
    offset: i64,
) -> [Tensor<T>; 4] {
    let diagonal = x.diagonal_along(axes, offset);
    let square = diagonal.to_diagonal_along(axes, offset);
    [diagonal, square, x.tril_along(axes, offset), x.triu_along(axes, offset)]
}

fn by_loops(x: &ArrayD<i16>, [rows, columns]: [usize; 2], offset: i64) -> [Tensor<i16>; 4] {
    let distance = |at: &[usize]| at[columns] as i64 - at[rows] as i64;
    let (skipped_rows, skipped_columns) = ((-offset).max(0) as usize, offset.max(0) as usize);
    let fits =
        |k: &usize| k + skipped_rows < x.shape()[rows] && k + skipped_columns < x.shape()[columns];
    let length = (0..).take_while(fits).count();

    let mut dims = x.shape().to_vec();
    dims[rows] = length;
    dims.remove(columns);
    let diagonal = ArrayD::from_shape_fn(dims, |at| {
        let mut at = at.slice().to_vec();
        at.insert(columns, 0);
        (at[rows], at[columns]) = (at[rows] + skipped_rows, at[rows] + skipped_columns);
        x[&at[..]]
    });

    let kept = |dims: &[usize], keeps: fn(&i64, &i64) -> bool| {
        ArrayD::from_shape_fn(
            dims,
            |at| if keeps(&distance(at.slice()), &offset) { x[at] } else { 0 },
        )
    };
    let mut square = x.shape().to_vec();
    square[rows] = length + skipped_rows + skipped_columns;
    square[columns] = square[rows];
    [diagonal, kept(&square, i64::eq), kept(x.shape(), i64::le), kept(x.shape(), i64::ge)]
        .map(Tensor::from)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_axes_and_offset_agree_with_plain_loops(
        dims in [0..5_usize, 0..5_usize, 0..5_usize],
        (rows, apart) in (0..3_usize, 1..3_usize),
        from_end: bool,
        offset in -5..=5_i64,
    ) {
        let count = dims.iter().product::<usize>() as i16;
        let x = ArrayD::from_shape_vec(&dims[..], (1..=count).collect()).unwrap();
        let axes = [rows, (rows + apart) % 3];
        let given = axes.map(|axis| axis as i64 - if from_end { 3 } else { 0 });
        let expected = by_loops(&x, axes, offset);
        prop_assert_eq!(parts::verify(&Tensor::from(x), given, offset), expected);
    }
}

#[test]
fn every_kind_of_element_is_moved_unchanged() {
    fn check<T: Element>(value: T) {
        let (v, o) = (|| value.clone(), T::default);
        let x = Tensor::full([1, 2, 2], v());
        let [diagonal, square, lower, _] = parts::verify(&x, [-2, -1], 0);
        assert_eq!(diagonal, tensor![[v(), v()]]);
        assert_eq!(square, tensor![[[v(), o()], [o(), v()]]]);
        assert_eq!(lower, tensor![[[v(), o()], [v(), v()]]]);
    }
    check(true);
    check(u64::MAX);
    check(bf16::MAX);
    check("text".to_owned());
    check(Complex32::new(1.0, -2.0));
    check(I4::try_from(-8).unwrap());
    check(F8E5M2::from_bits(0x7c));
}

#[test]
fn strings_take_the_same_places_as_numbers() {
    let x = Tensor::<i32>::arange(1, 13, 1).reshape([2, 2, 3]);
    let [diagonal, square, ..] = parts::verify(&x.cast::<String>(), [0, 1], 0);
    assert_eq!(diagonal.cast::<i32>(), tensor![[1, 2, 3], [10, 11, 12]]);
    assert_eq!(square.at(ix![1, 1]).cast::<i32>(), tensor![10, 11, 12]);
}

#[test]
fn extreme_offsets_select_nothing_or_everything() {
    let x = tensor![[1, 2], [3, 4]];
    assert!(x.diagonal(i64::MIN).is_empty() && x.diagonal(i64::MAX).is_empty());
    assert_eq!((x.triu(i64::MIN), x.tril(i64::MIN)), (x.clone(), x.zeros_like()));
    assert_mentions(onnxdsl::attempt(|| x.to_diagonal(i64::MIN)).unwrap_err(), &["too large"]);
}

#[test]
fn the_axes_must_exist_and_differ() {
    let failure = |code: fn() -> Tensor<i32>| onnxdsl::attempt(code).unwrap_err();
    assert_mentions(failure(|| tensor![1].diagonal(0)), &["axis -2", "rank 1"]);
    assert_mentions(failure(|| tensor![[1]].tril_along([0, -2], 0)), &["axis 0 twice"]);
}

//! What a write through an index leaves behind. The values are NumPy's.

use onnxdsl::attempt;
use onnxdsl::prelude::*;

use crate::support::grid;

#[test]
fn the_last_write_through_a_repeated_index_wins() {
    #[script]
    fn set(#[shape(n)] mut a: Tensor<i32>, #[shape(k)] i: &Tensor<i64>) -> Tensor<i32> {
        a[i] = tensor![7, 8, 9];
        a
    }
    assert_eq!(set::verify(tensor![0, 1, 2], &tensor![1, 0, -2]), tensor![8, 9, 2]);
}

#[test]
fn a_compound_write_through_a_repeated_index_applies_once() {
    #[script]
    fn bump(#[shape(n)] mut a: Tensor<i32>, #[shape(k)] i: &Tensor<i64>) -> Tensor<i32> {
        a[i] += 10;
        a
    }
    assert_eq!(bump::verify(tensor![0, 1, 2], &tensor![1, 1, 1]), tensor![0, 11, 2]);
}

#[test]
fn a_write_may_read_its_own_target() {
    #[script]
    fn shuffle(#[shape(4)] mut a: Tensor<i32>) -> Tensor<i32> {
        a[ix![1:]] = a[ix![:-1]];
        (a[0], a[-1]) = (a[-1], a[0]);
        a[a > 1] *= a[0];
        a
    }
    assert_eq!(shuffle::verify(tensor![1, 2, 3, 4]), tensor![9, 1, 6, 1]);
}

#[test]
fn written_literals_may_be_wider_than_i32() {
    #[script]
    fn large(#[shape(2)] a: &mut Tensor<i64>) -> Tensor<i64> {
        *a += 5_000_000_000;
        let mut pair = (a.clone(), ());
        pair.0[0] = 1 << 40;
        pair.0[1] -= 6_000_000_000;
        pair.0
    }
    assert_eq!(large::verify(&mut tensor![0, 0]), tensor![1 << 40, -1_000_000_000]);
}

#[script]
#[test]
fn a_failed_write_changes_nothing() {
    let writes: [fn(&mut Tensor<i32>); 9] = [
        |a| a[4] = 0,
        |a| a[ix![0, 0, 0]] = 0,
        |a| a[tensor![0, 4]] = 0,
        |a| a[ix![0, (Tensor::scalar(3))]] = 0,
        |a| a[tensor![true, false]] = 0,
        |a| a[ix![1:]] = tensor![1, 2],
        |a| a[ix![:]] = tensor![1, 2],
        |a| a[0] /= tensor![1, 1, 0],
        |a| *a += tensor![1, 2],
    ];
    for (position, write) in writes.into_iter().enumerate() {
        let mut a = grid();
        assert!(attempt(|| write(&mut a)).is_err(), "write {position}");
        assert_eq!(a, grid(), "write {position}");
    }
}

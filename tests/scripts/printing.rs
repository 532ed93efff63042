//! Tensors as text. The aligned forms are what NumPy prints.

use onnxdsl::element::Complex32;
use onnxdsl::prelude::*;

fn counting<const N: usize>(dims: [usize; N]) -> Tensor<i64> {
    Tensor::<i64>::arange(0, dims.iter().product::<usize>(), 1).reshape(dims)
}

#[test]
fn display_matches_numpy() {
    assert_eq!(tensor![[1, -20], [300, 4]].to_string(), "[[  1 -20]\n [300   4]]");
    assert_eq!(tensor![0.1_f32, -0.0, 12.25].to_string(), "[ 0.1  -0.   12.25]");
    assert_eq!(tensor![1.0 / 3.0, 2.0].to_string(), "[0.33333333 2.        ]");
    assert_eq!(tensor![1.0, f64::NAN, f64::NEG_INFINITY].to_string(), "[  1.  nan -inf]");
    assert_eq!(tensor![1.5e-5, -2.0, 1e100].to_string(), "[ 1.5e-005 -2.0e+000  1.0e+100]");
    assert_eq!(tensor![0.1_f32, 3.3].cast::<f16>().to_string(), "[0.1 3.3]");
    assert_eq!(
        tensor![Complex32::new(1.0, -2.5), Complex32::new(10.0, 3.0)].to_string(),
        "[ 1.-2.5j 10.+3.j ]"
    );
    assert_eq!(counting([2, 1, 2]).to_string(), "[[[0 1]]\n\n [[2 3]]]");
    assert_eq!(
        counting([30]).to_string(),
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25 26 27 28 29]"
    );
    assert_eq!(counting([1001]).to_string(), "[   0    1    2 ...  998  999 1000]");
    assert_eq!(
        counting([501, 2]).to_string(),
        "[[   0    1]\n [   2    3]\n [   4    5]\n ...\n [ 996  997]\n [ 998  999]\n [1000 1001]]"
    );
    assert_eq!(counting([2, 0]).to_string(), "[]");
    assert_eq!(Tensor::scalar(2.0).to_string(), "2.0");
}

#[test]
fn one_line_forms_keep_every_digit() {
    assert_eq!(format!("{:#}", counting([1001])), "[0, 1, 2, ..., 998, 999, 1000]");
    assert_eq!(
        format!("{:?}", tensor![[1.0 / 3.0], [2.0]]),
        "double[2, 1] [[0.3333333333333333], [2.0]]"
    );
    assert_eq!(format!("{:#}", tensor!["a\n".to_owned()]), r#"["a\n"]"#);
}

#[test]
fn a_precision_limits_the_digits() {
    assert_eq!(format!("{0:.2} {0:#.2}", tensor![0.126, 2.0]), "[0.13 2.  ] [0.13, 2.00]");
}

//! Integer powers, against Rust's own wrapping arithmetic.

use onnxdsl::attempt;
use onnxdsl::prelude::*;

use super::{assert_gives, in_each_runtime, operators, vector};
use crate::support::{assert_mentions, count, int};

/// A column to the power of a row.
fn by_input<T: Integer>(opset: i64) -> Model {
    let export = Export::new("power", |graph| {
        let base = graph.input::<T>("base", shape![m, 1]);
        let exponent = graph.input::<T>("exponent", shape![n]);
        graph.output("power", base.pow(exponent));
    });
    export.opset(opset).build().unwrap()
}

fn by_constant<T: Integer>(exponent: Tensor<T>, bases: onnxdsl::Shape) -> Export<'static> {
    Export::new("power", move |graph| {
        let base = graph.input::<T>("base", bases);
        graph.output("power", base.pow(exponent));
    })
}

fn check<T: Integer>(bases: &[T], exponents: &[T], power: fn(T, T) -> T) {
    let column = vector(bases.to_vec()).unsqueeze(1);
    let row = vector(exponents.to_vec());
    let pairs = bases.iter().flat_map(|&base| exponents.iter().map(move |&e| power(base, e)));
    let expected = vector(pairs).reshape([bases.len(), exponents.len()]);
    assert_eq!(column.pow(&row), expected);
    for opset in [13, 21] {
        assert_gives(&by_input::<T>(opset), (&column, &row), &expected);
        let by_row = by_constant(row.clone(), shape![m, 1]).opset(opset).build().unwrap();
        assert_gives(&by_row, &column, &expected);
        for (position, &exponent) in exponents.iter().enumerate() {
            let by_one = by_constant(Tensor::scalar(exponent), shape![m, 1]);
            let model = by_one.opset(opset).build().unwrap();
            let expected = expected.at(ix![:, position, None]);
            assert_gives(&model, &column, &expected);
            // onnxruntime takes another path for a single element.
            assert_gives(&model, column.at(-1..), &expected.at(-1..));
        }
    }
}

macro_rules! integers {
    ($($name:ident: $T:ty, negatives $negatives:expr;)+) => {$(
        #[test]
        fn $name() {
            let bases = [0, 1, 2, 3, 7, 100, <$T>::MIN, <$T>::MAX, <$T>::MAX - 2];
            let bases = [&$negatives[..], &bases].concat();
            let exponents = [0, 1, 2, 3, 4, 6, 7, 8, 22, 39, 64, 127];
            check::<$T>(&bases, &exponents, |base, exponent| base.wrapping_pow(exponent as u32));
        }
    )+};
}

integers! {
    powers_of_i8_wrap: i8, negatives [-1, -2, -7];
    powers_of_i16_wrap: i16, negatives [-1, -2, -7];
    powers_of_i32_wrap: i32, negatives [-1, -2, -7];
    powers_of_i64_wrap: i64, negatives [-1, -2, -7];
    powers_of_u8_wrap: u8, negatives [];
    powers_of_u16_wrap: u16, negatives [];
    powers_of_u32_wrap: u32, negatives [];
    powers_of_u64_wrap: u64, negatives [];
}

/// An odd number to the power of 2^62 is 1 in 64 bits, and an even one is 0.
#[test]
fn the_largest_exponents_count_in_full() {
    check(&[-1_i64, 2, 3], &[(1 << 62) + 1, (1 << 62) + 2], |base, exponent| match base {
        2 => 0,
        _ => base.pow((exponent % 4) as u32),
    });
    check(&[0_u64, 2, 3], &[1 << 63, (1 << 63) + 3], |base, exponent| match base {
        3 => base.pow((exponent % 4) as u32),
        _ => 0,
    });
}

#[test]
fn a_negative_exponent_divides() {
    let truncated = |base: i64, exponent: i64| match (base, exponent) {
        (_, 0..) => base.wrapping_pow(exponent as u32),
        (-1 | 1, _) => base.pow((exponent % 2).unsigned_abs() as u32),
        _ => 0,
    };
    check(&[-1, 1, 2, -3, i64::MIN], &[-1, -2, -3, 3, i64::MIN, i64::MIN + 1], truncated);
    check(&[-1_i8, 1, 2, i8::MIN], &[-1, -127], |base, _| 1 / base);
}

#[test]
fn zero_to_a_negative_power_fails_everywhere() {
    let (bases, exponents) = (tensor![[1], [0]], tensor![2, -1]);
    assert_mentions(attempt(|| bases.pow(&exponents)).unwrap_err(), &["division by zero"]);
    let mut results = in_each_runtime::<Tensor<i32>>(&by_input::<i32>(21), (&bases, &exponents));
    for exponent in [exponents, Tensor::scalar(-1), Tensor::scalar(-2)] {
        results
            .extend(in_each_runtime(&by_constant(exponent, shape![m, 1]).build().unwrap(), &bases));
    }
    for result in results {
        assert_mentions(result.unwrap_err(), &["division by zero"]);
    }
}

#[test]
fn only_the_elements_that_meet_can_fail() {
    #[script]
    fn pairwise(#[shape(n)] base: &Tensor<i64>, exponent: &Tensor<i64>) -> Tensor<i64> {
        base.pow(exponent)
    }
    assert_eq!(pairwise::verify(&tensor![0, 1], &tensor![3, -3]), tensor![0, 1]);
    assert_eq!(pairwise::verify(&Tensor::zeros([0]), &int(-1)).dims(), [0]);
    assert_eq!(pairwise::verify(&tensor![0], &Tensor::zeros([0])).dims(), [0]);
}

#[test]
fn a_traced_exponent_works_in_loops_and_functions() {
    #[script(function, domain = "example")]
    fn of_three(exponent: &Tensor<i64>) -> Tensor<i64> {
        Tensor::scalar(3).pow(exponent)
    }
    #[script]
    fn twice_the_series(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        let mut sum = Tensor::scalar(0);
        for k in 0..n {
            sum += of_three(&k) + Tensor::scalar(3).pow(&k);
        }
        sum
    }
    assert_eq!(twice_the_series::verify(&int(39)).item(), 3_i64.pow(39) - 1);
    assert_eq!(count(&twice_the_series::export().build().unwrap(), "Pow"), 0);
}

#[test]
fn a_power_takes_few_nodes() {
    let of_i64 = |exponent, bases| operators(by_constant(int(exponent), bases));
    assert_eq!(of_i64(22, shape![n]), ["Mul"; 6]);
    assert_eq!(of_i64(2, shape![n]), ["Mul"]);
    assert_eq!(count(&by_input::<i64>(21), "Loop"), 1);
}

#[test]
fn pow_stays_where_onnxruntime_is_exact() {
    let cubes = by_constant(int(3), shape![n, 2]).build().unwrap();
    assert_eq!(count(&cubes, "Pow"), 1);
    assert_gives(&cubes, tensor![[2_000_001_i64, 2]], &tensor![[2_000_001_i64.pow(3), 8]]);
    assert_eq!(operators(by_constant(int(0), shape![n])), ["Pow"]);
    assert_eq!(operators(by_constant(tensor![5_u8, 6], shape![n])), ["Cast", "Pow", "Cast"]);

    #[script]
    fn as_asked(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        op::pow(x, 22)
    }
    assert_eq!(operators(as_asked::export()), ["Pow"]);
}

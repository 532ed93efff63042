//! For `judge_vectors.py`: runs the vectorised kernels with each set of instructions that this
//! processor has, and fails unless all give the bits of the plainest. It needs a release build.

use onnxdsl_core::ir::{Attributes, Operation};
use onnxdsl_core::{Array, Op, Result, attributes, ensure};
use onnxdsl_eval::{Vectors, execute};

/// On both sides of each width of a vector, and of the blocks that long rows are summed in.
const LENGTHS: [usize; 10] = [1, 7, 8, 15, 16, 17, 33, 127, 1025, 5000];

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build has only the plainest path");
    Vectors::Baseline.set_as_limit();
    let expected = results()?;
    for &vectors in &Vectors::available()[1..] {
        vectors.set_as_limit();
        for ((case, found), (_, expected)) in results()?.iter().zip(&expected) {
            ensure!(found == expected, "{case} gives other bits with {vectors:?}");
        }
        println!("{vectors:?}: {} cases have the same bits", expected.len());
    }
    Ok(())
}

/// The bits of each case's result. All NaNs count as one.
fn results() -> Result<Vec<(String, Vec<Option<u64>>)>> {
    use Op::*;
    let plain = [
        Erf, Exp, Gelu, LogSoftmax, ReduceMax, ReduceMin, ReduceSum, Sigmoid, Softmax, Swish, Tanh,
    ];
    let mut results = Vec::new();
    for (length, has_extremes) in LENGTHS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let row = numbers(&[1, length], has_extremes)?;
        let matrix = numbers(&[length, 9], has_extremes)?;
        let turned = numbers(&[9, length], has_extremes)?.permuted(&[1, 0])?;
        let (image, filter) = (row.reshaped(&[1, 1, length])?, numbers(&[2, 1, 3], false)?);
        let scale = Array::scalar(0.1_f32);
        let cases = plain.map(|op| (op, Attributes::NONE, vec![&row])).into_iter().chain([
            (Gelu, attributes!(approximate = "tanh"), vec![&row]),
            (MatMul, Attributes::NONE, vec![&row, &matrix]),
            (MatMul, Attributes::NONE, vec![&row, &turned]),
            (Div, Attributes::NONE, vec![&row, &scale]),
            (QuantizeLinear, Attributes::NONE, vec![&row, &scale]),
            (DynamicQuantizeLinear, Attributes::NONE, vec![&row]),
            (
                MaxPool,
                attributes!(
                    kernel_shape = vec![3_i64],
                    strides = vec![2_i64],
                    pads = vec![1_i64; 2]
                ),
                vec![&image],
            ),
            (Conv, attributes!(pads = vec![1_i64; 2]), vec![&image, &filter]),
        ]);
        for (op, attributes, inputs) in cases {
            let mut inputs = Vec::from_iter(inputs.into_iter().map(|it| Some(it.clone().into())));
            let output_count = if op == DynamicQuantizeLinear { 3 } else { 1 };
            let outputs =
                execute(Operation { op, attributes: &attributes, output_count }, &mut inputs)?;
            let values = outputs[0].as_tensor()?.to_f64s()?;
            let bits = values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits()));
            results.push((format!("{op} of {length} numbers"), bits.collect()));
        }
    }
    Ok(results)
}

fn numbers(dims: &[usize], has_extremes: bool) -> Result<Array> {
    const EXTREMES: [f32; 7] = [-0.0, 88.73, -104.0, 1e-45, f32::MAX, f32::NEG_INFINITY, f32::NAN];
    let number = |k: usize| match has_extremes && k % 3 == 2 {
        true => EXTREMES[k / 3 % EXTREMES.len()],
        false => 12.0 * (k as f32 * 0.73).sin(),
    };
    Array::from_vec(dims, (0..dims.iter().product()).map(number).collect())
}

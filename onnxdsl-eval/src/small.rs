//! Arithmetic on small dense tensors, which takes less time than looking up its shape rule.

use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, DataType, Op, Value};

use crate::execute::check_bytes;
use crate::number::Number;

/// A larger result is worth writing over an operand, which the kernels do.
const MOST_ELEMENTS: usize = 64;

/// The result of an operation, if it is of this kind. Then it cannot fail.
#[inline]
pub(crate) fn arithmetic(operation: Operation<'_>, inputs: &[Option<Value>]) -> Option<Array> {
    let [Some(Value::Tensor(a)), Some(Value::Tensor(b))] = inputs else { return None };
    let is_plain = operation.attributes.is_empty() && operation.output_count == 1;
    small_arithmetic(operation.op, a, b).filter(|_| is_plain)
}

/// What [`execute`](crate::execute()) gives for an operator without attributes, if it is Add, Sub,
/// Mul or Div, and the operands are small and simple.
pub fn small_arithmetic(op: Op, a: &Array, b: &Array) -> Option<Array> {
    if !matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div) || a.dtype() != b.dtype() {
        return None;
    }
    match a.dtype() {
        DataType::F32 => combine::<f32>(op, a, b),
        DataType::F64 => combine::<f64>(op, a, b),
        _ if op == Op::Div => None,
        DataType::I32 => combine::<i32>(op, a, b),
        DataType::I64 => combine::<i64>(op, a, b),
        _ => None,
    }
}

/// The operands must have the same sizes, or else one must be a scalar.
fn combine<T: Number>(op: Op, a: &Array, b: &Array) -> Option<Array> {
    let dims = if a.rank() == 0 { b.dims() } else { a.dims() };
    let len = dims.iter().product();
    let fits = |it: &Array| it.rank() == 0 || (it.dims().iter().eq(dims) && it.is_dense());
    if !(1..=MOST_ELEMENTS).contains(&len)
        || !fits(a)
        || !fits(b)
        || check_bytes(len * size_of::<T>()).is_err()
    {
        return None;
    }
    let [(a, a_step), (b, b_step)] =
        [a, b].map(|it| (it.buffer::<T>().map(|all| &all[it.offset()..]), it.rank().min(1)));
    let (a, b) = (a.ok()?, b.ok()?);
    let element = |k: usize| match (op, a[k * a_step], b[k * b_step]) {
        (Op::Add, a, b) => a.plus(b),
        (Op::Sub, a, b) => a.minus(b),
        (Op::Mul, a, b) => a.times(b),
        (_, a, b) => a.over(b),
    };
    Array::from_vec(dims, (0..len).map(element).collect()).ok()
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Attributes;

    use super::*;
    use crate::execute::execute_kernel;

    #[test]
    fn it_gives_what_the_kernels_give() {
        const NUMBERS: [f64; 8] = [0.0, -0.0, 1.0, -7.5, 3e9, -9e18, f64::INFINITY, 1e-40];
        const SIZES: [&[usize]; 6] = [&[], &[1], &[3], &[3, 3], &[1, 3], &[0, 3]];
        const TYPES: [DataType; 4] = [DataType::F32, DataType::F64, DataType::I32, DataType::I64];
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..4000 {
            let op = random.choice([Op::Add, Op::Sub, Op::Mul, Op::Div]).unwrap();
            let dtype = random.choice(TYPES).unwrap();
            let mut inputs = [(); 2].map(|()| {
                let dims = [&[2], random.choice(SIZES).unwrap()].concat();
                let numbers =
                    (0..dims.iter().product()).map(|_: usize| random.choice(NUMBERS).unwrap());
                let both = Array::from_f64s(dtype, &dims, &Vec::from_iter(numbers)).unwrap();
                let one = both.at(0, random.usize(..2)).unwrap();
                Some(Value::from(if random.bool() {
                    one.permuted(&[1, 0]).unwrap_or(one)
                } else {
                    one
                }))
            });
            let operation = Operation { op, attributes: &Attributes::NONE, output_count: 1 };
            if let Some(found) = arithmetic(operation, &inputs) {
                assert_eq!(Value::from(found), execute_kernel(operation, &mut inputs).unwrap()[0]);
                taken += 1;
            }
        }
        assert!(taken > 1000);
    }
}

//! Einsum, as matrix products of the operands from left to right.

use onnxdsl_core::infer::{Equation, Label};
use onnxdsl_core::{Arrange, Array, DataType, Dims, Op, Result, attributes, dispatch};

use super::matmul::product;
use super::reduce::Reduce;
use super::spatial::apply;
use crate::call::{Call, Kernel, Outputs, one};
use crate::execute::check_memory;
use crate::rows::reduce_rows;

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::Einsum, einsum)];

fn einsum(call: &mut Call<'_>) -> Result<Outputs> {
    let (dtype, dims) = (call.output_dtype(0)?, call.output_dims(0)?);
    let arrays = (0..call.inputs.len()).map(|k| call.input(k)).collect::<Result<Vec<_>>>()?;
    if arrays.iter().any(|array| array.is_empty()) {
        return one(Array::zeros(dtype, &dims)?);
    }
    let ranks: Vec<usize> = arrays.iter().map(|array| array.rank()).collect();
    let equation = Equation::parse(call.string("equation")?, ranks.len())?.for_ranks(&ranks)?;
    // Casting back drops the high bits, which is how the narrow type wraps.
    let wide = match dtype {
        DataType::F64 => dtype,
        _ if dtype.is_float() => DataType::F32,
        _ => DataType::I64,
    };
    let mut factors = Vec::new();
    for (array, labels) in arrays.iter().zip(&equation.inputs).rev() {
        factors.push(Factor::new(&array.cast(wide)?, labels)?);
    }
    let mut result = factors.pop().expect("the schema demands an input");
    while let Some(next) = factors.pop() {
        let later = factors.iter().flat_map(|factor| &factor.labels);
        let needed: Vec<Label> = later.chain(&equation.output).copied().collect();
        result = result.times(next, &needed)?;
    }
    let result = result.summed_to(&equation.output)?;
    one(result.arranged(&equation.output)?.reshaped(&dims)?.cast(dtype)?)
}

/// An array whose axes have distinct labels. Axes of size 1 are left out, so they broadcast.
struct Factor {
    array: Array,
    labels: Vec<Label>,
}

impl Factor {
    fn new(array: &Array, labels: &[Label]) -> Result<Self> {
        let axes = labels.iter().copied().zip(array.dims().iter().copied());
        let (mut labels, dims): (Vec<Label>, Dims) = axes.filter(|&(_, size)| size != 1).unzip();
        let mut array = array.reshaped(&dims)?;
        while let Some((first, second)) = first_repeat(&labels) {
            let label = labels.remove(second);
            labels.remove(first);
            labels.push(label);
            array = diagonal(&array, first, second)?;
        }
        Ok(Self { array, labels })
    }

    fn axes(&self, labels: &[Label]) -> Dims {
        labels.iter().filter_map(|label| self.labels.iter().position(|own| own == label)).collect()
    }

    fn sizes(&self, labels: &[Label]) -> Dims {
        self.axes(labels).iter().map(|&axis| self.array.dims()[axis]).collect()
    }

    /// The array with its axes in the order of `labels`.
    fn arranged(&self, labels: &[Label]) -> Result<Array> {
        self.array.permuted(&self.axes(labels))
    }

    /// The array with one axis for each group of labels.
    fn grouped(&self, groups: [&[Label]; 3]) -> Result<Array> {
        let dims = groups.map(|group| self.sizes(group).iter().product());
        self.arranged(&groups.concat())?.reshaped(&dims)
    }

    /// Sums over the labels that are not `needed`.
    fn summed_to(self, needed: &[Label]) -> Result<Self> {
        let (labels, summed) = split(&self.labels, needed);
        if summed.is_empty() {
            return Ok(self);
        }
        let (axes, dims) = (self.axes(&summed), self.sizes(&labels));
        let array = dispatch!(self.array.dtype(), T in [floats, i64] => {
            reduce_rows(&self.array, &axes, &dims, &T::total)
        })?;
        Ok(Self { array, labels })
    }

    /// The product, summed over the labels that are not `needed`.
    fn times(self, other: Self, needed: &[Label]) -> Result<Self> {
        let left = self.summed_to(&[needed, &other.labels].concat())?;
        let right = other.summed_to(&[needed, &left.labels].concat())?;
        let (shared, rows) = split(&left.labels, &right.labels);
        let (_, columns) = split(&right.labels, &left.labels);
        let (batch, inner) = split(&shared, needed);
        let dims = [left.sizes(&batch), left.sizes(&rows), right.sizes(&columns)].concat();
        check_memory(left.array.dtype(), &dims)?;
        let a = left.grouped([&batch, &rows, &inner])?;
        let b = right.grouped([&batch, &inner, &columns])?;
        let array = match inner.is_empty() {
            true => apply(Op::Mul, &attributes!(), [a, b])?.reshaped(&dims)?,
            false => product(&a, &b, &[a.dims()[0], a.dims()[1], b.dims()[2]])?.reshaped(&dims)?,
        };
        Ok(Self { array, labels: [batch, rows, columns].concat() })
    }
}

/// Those of `labels` that are among `others`, and the rest.
fn split(labels: &[Label], others: &[Label]) -> (Vec<Label>, Vec<Label>) {
    labels.iter().partition(|label| others.contains(label))
}

fn first_repeat(labels: &[Label]) -> Option<(usize, usize)> {
    let earlier = |second| labels[..second].iter().position(|label| *label == labels[second]);
    (1..labels.len()).find_map(|second| Some((earlier(second)?, second)))
}

/// Replaces two axes of one size by their diagonal, which comes last.
fn diagonal(array: &Array, first: usize, second: usize) -> Result<Array> {
    let mut order: Dims = (0..array.rank()).collect();
    order.arrange_by_key(|axis| [first, second].contains(axis));
    let (moved, size, last) = (array.permuted(&order)?, array.dims()[first], array.rank() - 2);
    let squares = moved.reshaped(&[&moved.dims()[..last], &[size * size]].concat())?;
    squares.sliced(last, 0, size, size as isize + 1)
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::infer::{Fact, infer};
    use onnxdsl_core::ir::Operation;
    use onnxdsl_core::{Dim, Shape, Type};

    use super::*;

    fn counting(dims: &[usize]) -> Array {
        Array::from_vec(dims, (1..=dims.iter().product::<usize>() as i32).collect()).unwrap()
    }

    fn run(equation: &str, shapes: &[&[usize]]) -> Result<Array> {
        let attributes = &attributes!(equation = equation);
        let mut inputs: Vec<_> = shapes.iter().map(|dims| Some(counting(dims).into())).collect();
        let operation = Operation { op: Op::Einsum, attributes, output_count: 1 };
        crate::execute(operation, &mut inputs)?.remove(0).into_tensor()
    }

    #[track_caller]
    fn assert_gives(equation: &str, shapes: &[&[usize]], dims: &[usize], values: &[i32]) {
        assert_eq!(run(equation, shapes), Array::from_vec(dims, values.to_vec()));
    }

    #[test]
    fn products_sums_and_diagonals() {
        assert_gives("ij,jk", &[&[2, 2], &[2, 2]], &[2, 2], &[7, 10, 15, 22]);
        assert_gives("aB", &[&[2, 3]], &[3, 2], &[1, 4, 2, 5, 3, 6]);
        assert_gives("ii", &[&[3, 3]], &[], &[15]);
        assert_gives("iji -> ji", &[&[2, 2, 2]], &[2, 2], &[1, 6, 3, 8]);
        assert_gives("i,j", &[&[2], &[2]], &[2, 2], &[1, 2, 2, 4]);
        assert_gives("i,i,i->", &[&[2], &[2], &[2]], &[], &[9]);
        assert_gives("...i,...i", &[&[2, 2], &[1, 2]], &[2], &[5, 11]);
        assert_gives("i,i", &[&[1], &[3]], &[], &[6]);
        assert_gives(",->", &[&[], &[]], &[], &[1]);
        assert_gives("ij->i", &[&[2, 0]], &[2], &[0, 0]);
    }

    #[test]
    fn mistakes_are_named() {
        let cases: [(&str, &[&[usize]], &str); 8] = [
            ("i,j", &[&[2]], "2 terms for 1 inputs"),
            ("ij", &[&[2]], "input 0 has rank 1"),
            ("i,i", &[&[2], &[3]], "`i` has the sizes 2 and 3"),
            ("ii", &[&[1, 3]], "`i` has the sizes 1 and 3"),
            ("i->j", &[&[2]], "`j` is in no input"),
            ("i->ii", &[&[2]], "`i` twice"),
            ("i1", &[&[2, 2]], "only letters"),
            ("...i...", &[&[2]], "only letters"),
        ];
        for (equation, shapes, part) in cases {
            let message = run(equation, shapes).unwrap_err().to_string();
            assert!(message.contains(part), "{message}");
        }
    }

    #[test]
    fn named_sizes_survive() {
        let attributes = &attributes!(equation = "bij,bjk->kbi");
        let fact = |shape: Shape| Fact::from(Type::tensor(DataType::F32, shape));
        let (a, b) = (fact([Dim::named("b"), 2.into(), 3.into()].into()), fact(Shape::UNKNOWN));
        let operation = Operation { op: Op::Einsum, attributes, output_count: 1 };
        let shape = |b| infer(operation, &[Some(&a), Some(b)]).unwrap()[0].shape().to_string();
        assert_eq!(shape(&b), "[?, ?, 2]");
        assert_eq!(shape(&fact([Dim::named("b"), 3.into(), Dim::named("k")].into())), "[k, b, 2]");
    }
}

//! Shows an array to a kernel as dense rows, so that results do not depend on the memory layout.

use onnxdsl_core::{Arrange, Array, Dims, Element, Result};

use crate::threads;

/// Lets `edit` overwrite each row along `axis`: in place, if the rows are dense and nothing else
/// holds them.
pub(crate) fn edit_rows<T: Element>(
    array: Array,
    axis: usize,
    edit: &dyn Fn(&mut [T]),
) -> Result<Array> {
    edit_all_rows(array, axis, &|rows, len| rows.chunks_exact_mut(len).for_each(edit))
}

/// Like [`edit_rows`], for an `edit` that is costly enough to share among threads.
pub(crate) fn share_rows(array: Array, axis: usize, edit: EditRows) -> Result<Array> {
    edit_all_rows(array, axis, &|rows, len| threads::edit_parts(rows, len, &|rows| edit(rows, len)))
}

/// Takes some whole rows, and their length.
pub(crate) type EditRows = fn(&mut [f32], usize);

/// Gives `edit` the rows one after another, and their length.
fn edit_all_rows<T: Element>(
    array: Array,
    axis: usize,
    edit: &dyn Fn(&mut [T], usize),
) -> Result<Array> {
    if array.is_empty() {
        return Ok(array);
    }
    let (len, last) = (array.dims()[axis], array.rank() - 1);
    let mut rows = swapped_axes(&array, axis, last)?;
    drop(array);
    edit(rows.values_mut()?, len);
    swapped_axes(&rows, axis, last)
}

/// Turns the elements along `axes` into one, for each position on the other axes. The result has
/// the sizes `dims`.
pub(crate) fn reduce_rows<T: Element, O: Element>(
    array: &Array,
    axes: &[usize],
    dims: &[usize],
    reduce: &dyn Fn(&[T]) -> O,
) -> Result<Array> {
    let mut order: Dims = (0..array.rank()).collect();
    order.arrange_by_key(|axis| axes.contains(axis));
    let len: usize = axes.iter().map(|&axis| array.dims()[axis]).product();
    let rows = array.permuted(&order)?;
    let values = rows.values::<T>()?;
    let results = (0..dims.iter().product()).map(|row| reduce(&values[row * len..][..len]));
    Array::from_vec(dims, results.collect())
}

/// A view in which two axes have changed places.
pub(crate) fn swapped_axes(array: &Array, first: usize, second: usize) -> Result<Array> {
    let mut order: Dims = (0..array.rank()).collect();
    order.swap(first, second);
    array.permuted(&order)
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Attributes;
    use onnxdsl_core::ir::Operation;
    use onnxdsl_core::{Array, Op, attributes};

    fn run(op: Op, attributes: &Attributes, x: Array) -> Array {
        let operation = Operation { op, attributes, output_count: 1 };
        crate::execute(operation, &mut [Some(x.into())]).unwrap().remove(0).into_tensor().unwrap()
    }

    fn noise(dims: &[usize]) -> Array {
        let mut random = fastrand::Rng::with_seed(1);
        Array::from_vec(dims, (0..dims.iter().product()).map(|_| random.f32()).collect()).unwrap()
    }

    #[test]
    fn the_layout_changes_no_bit() {
        let views = [
            noise(&[40, 30]).permuted(&[1, 0]).unwrap(),
            noise(&[30, 80]).sliced(1, 79, 40, -2).unwrap(),
            noise(&[40]).broadcast_to(&[30, 40]).unwrap(),
        ];
        let operations = [
            (Op::ReduceSum, attributes!()),
            (Op::Softmax, attributes!()),
            (Op::LogSoftmax, attributes!(axis = 0_i64)),
            (Op::LogCumSumExp, attributes!()),
            (Op::ArgMax, attributes!(axis = 1_i64)),
            (Op::Gelu, attributes!()),
        ];
        for (view, (op, attributes)) in
            views.iter().flat_map(|v| operations.iter().map(move |o| (v, o)))
        {
            assert_eq!(run(*op, attributes, view.clone()), run(*op, attributes, view.to_dense()));
        }
    }

    #[test]
    fn an_operand_that_nothing_else_holds_is_reused() {
        for op in [Op::Softmax, Op::Gelu, Op::Relu, Op::Exp] {
            let x = noise(&[3, 5]);
            let address = x.buffer::<f32>().unwrap().as_ptr();
            assert_eq!(run(op, &attributes!(), x).buffer::<f32>().unwrap().as_ptr(), address);
        }
    }
}

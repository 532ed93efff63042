//! The loops that elementwise kernels share.
//!
//! Broadcasting, strides and the reuse of memory are compiled once per element type. An operator
//! adds only a loop over slices, which the compiler can vectorise.

use onnxdsl_core::array::Runs;
use onnxdsl_core::element::Real;
use onnxdsl_core::{Array, DataType, Dims, Element, Result, Value};

use crate::call::{Call, Kernel, Outputs, one};
use crate::vector::{halves, widest};
use crate::weights;

/// Elements that are set aside at a time, few enough to stay in the fastest cache.
const BLOCK: usize = 1024;

/// Consecutive elements of an operand.
#[derive(Clone, Copy)]
pub(crate) enum Run<'a, T> {
    Each(&'a [T]),
    Repeated(&'a T),
}

/// Fills a run of the output from a run of each operand.
type Loop<'a, A, B, O> = &'a dyn Fn(&[A], &[B], &mut [O]);

/// Reads runs with any step.
pub(crate) struct Reader<'a, T> {
    buffer: &'a [T],
    step: isize,
    gathered: Vec<T>,
    /// The position of the element that `gathered` repeats, if it does.
    repeated: Option<usize>,
}

impl<'a, T: Element> Reader<'a, T> {
    pub(crate) fn new(array: &'a Array, step: isize) -> Result<Self> {
        Ok(Self { buffer: array.buffer()?, step, gathered: Vec::new(), repeated: None })
    }

    pub(crate) fn read(&mut self, start: usize, len: usize) -> Run<'_, T> {
        if self.step == 0 {
            Run::Repeated(&self.buffer[start])
        } else {
            Run::Each(self.slice(start, len))
        }
    }

    /// Even a repeated element is spelt out, so that an operator needs just one loop.
    fn slice(&mut self, start: usize, len: usize) -> &[T] {
        match self.step {
            1 => return &self.buffer[start..][..len],
            0 if self.repeated == Some(start) && self.gathered.len() >= len => {}
            0 => {
                self.gathered.clear();
                self.gathered.resize(len, self.buffer[start].clone());
                self.repeated = Some(start);
            }
            step => {
                self.gathered.clear();
                let at = |k| self.buffer[start.wrapping_add_signed(k * step)].clone();
                self.gathered.extend((0..len as isize).map(at));
            }
        }
        &self.gathered[..len]
    }
}

/// The runs of two arrays that are broadcast to `dims`.
pub(crate) fn paired_runs(dims: &[usize], a: &Array, b: &Array) -> Result<Runs<2>> {
    if [a, b].iter().all(|array| array.dims() == dims && array.is_dense()) {
        return Ok(Runs::new(&[a.len()], [a.offset(), b.offset()], [&[1], &[1]]));
    }
    let (a_strides, b_strides) = (a.broadcast_strides(dims)?, b.broadcast_strides(dims)?);
    Ok(Runs::new(dims, [a.offset(), b.offset()], [&a_strides, &b_strides]))
}

/// [`Array::cast`], with the widest vectors between `f16` and `f32`.
pub(crate) fn converted(array: &Array, to: DataType) -> Result<Array> {
    fn in_bulk<A: Element, B: Element>(
        array: &Array,
        convert: fn(&[A], &mut [B]),
    ) -> Result<Array> {
        let mut converted = vec![B::default(); array.len()];
        convert(&array.values()?, &mut converted);
        Array::from_vec(array.dims(), converted)
    }

    match (array.dtype(), to) {
        (DataType::F16, DataType::F32) => in_bulk(array, halves::widen),
        (DataType::F32, DataType::F16) => in_bulk(array, halves::narrow),
        _ => array.cast(to),
    }
}

/// Runs `kernel` with f16 and bf16 inputs as f32, and rounds its results once.
pub(crate) fn widened(call: &mut Call<'_>, kernel: Kernel) -> Result<Outputs> {
    let is_half = |dtype| matches!(dtype, DataType::F16 | DataType::BF16);
    for input in call.inputs.iter_mut() {
        if let Some(Value::Tensor(array)) = input
            && is_half(array.dtype())
        {
            *array = weights::widened(array)?;
        }
    }
    let mut outputs = kernel(call)?;
    for (output, ty) in outputs.iter_mut().zip(call.output_types) {
        if let (Value::Tensor(array), Some(dtype)) = (output, ty.dtype())
            && is_half(dtype)
        {
            *array = converted(array, dtype)?;
        }
    }
    Ok(outputs)
}

/// Evaluates `body` with `T` set to the [`Number`](crate::number::Number) that the first input
/// is computed in. A list of types, as `dispatch!` takes it, limits the code to those.
macro_rules! numeric {
    ($call:ident, $T:ident in $types:tt => $body:expr) => {
        $crate::elementwise::widened($call, |$call| {
            onnxdsl_core::dispatch!($call.input_dtype(0)?, $T in $types => $body)
        })
    };
    ($call:ident, $T:ident => $body:expr) => {
        numeric!($call, $T in [integers, floats] => $body)
    };
}
pub(crate) use numeric;

/// Evaluates `body` with the widest vectors if `T` is `f32`. For all types, that would slow the build.
macro_rules! widest_for {
    ($T:ty, $body:expr) => {
        if const { matches!(<$T>::TYPE, DataType::F32) } { widest!($body) } else { $body }
    };
}

/// Applies `f` to each element of the first input.
pub(crate) fn map<T: Real>(call: &mut Call<'_>, f: impl Fn(T) -> T) -> Result<Outputs> {
    map_slices(call, &|elements: &mut [T]| {
        widest_for!(
            T,
            for element in elements {
                *element = f(*element);
            }
        );
    })
}

/// Lets `body` overwrite the elements of the first input.
pub(crate) fn map_slices<T: Real>(call: &mut Call<'_>, body: &dyn Fn(&mut [T])) -> Result<Outputs> {
    let mut array = call.take(0)?;
    body(array.values_mut()?);
    one(array)
}

/// Combines all inputs from left to right, in the memory of one of them if it can be reused.
pub(crate) fn fold<T: Real>(call: &mut Call<'_>, f: impl Fn(T, T) -> T) -> Result<Outputs> {
    fold_runs::<T>(call, &|a, b, out| widest_for!(T, fill(a, b, out, &|&a, &b| f(a, b))))
}

/// Combines the first two inputs, whose types may differ from each other and from the result's.
pub(crate) fn zip<A: Element, B: Element, O: Element>(
    call: &mut Call<'_>,
    f: impl Fn(&A, &B) -> O,
) -> Result<Outputs> {
    zip_inputs::<A, B, O>(call, &|a, b, out| fill(a, b, out, &f))
}

/// Combines two arrays that broadcast to `dims`, with the widest vectors.
pub(crate) fn zip_arrays<A: Element, B: Element, O: Element>(
    dims: &[usize],
    a: &Array,
    b: &Array,
    f: impl Fn(&A, &B) -> O,
) -> Result<Array> {
    allocate::<A, B, O>(dims, a, b, &|a, b, out| widest!(fill(a, b, out, &f)))
}

// Indexing compiles to far less unoptimised code than zipped iterators, and to the same optimised.
#[allow(clippy::needless_range_loop)]
#[cfg_attr(not(debug_assertions), inline(always))]
fn fill<A, B, O>(a: &[A], b: &[B], out: &mut [O], f: &impl Fn(&A, &B) -> O) {
    let (a, b) = (&a[..out.len()], &b[..out.len()]);
    for k in 0..out.len() {
        out[k] = f(&a[k], &b[k]);
    }
}

fn zip_inputs<A: Element, B: Element, O: Element>(
    call: &Call<'_>,
    body: Loop<'_, A, B, O>,
) -> Result<Outputs> {
    one(allocate(&call.output_dims(0)?, call.input(0)?, call.input(1)?, body)?)
}

fn fold_runs<T: Real>(call: &mut Call<'_>, body: Loop<'_, T, T, T>) -> Result<Outputs> {
    let dims = call.output_dims(0)?;
    let mut left = call.take(0)?;
    for position in 1..call.inputs.len() {
        let right = call.take(position)?;
        left = match long_row(&dims, &left, &right)? {
            None => combine(&dims, left, right, body)?,
            Some(row) => {
                let rows = left.reshaped(&[left.len() / row.len(), row.len()])?;
                drop(left);
                combine(&Dims::from_slice(rows.dims()), rows, row, body)?.reshaped(&dims)?
            }
        };
    }
    one(left)
}

/// If `right` is a short row, such as a mean per colour, that meets many rows of `left`: several
/// copies of it, so that runs become long.
fn long_row(dims: &[usize], left: &Array, right: &Array) -> Result<Option<Array>> {
    const SHORT: std::ops::Range<usize> = 2..32;
    let width = right.len();
    let is_short_row = SHORT.contains(&width) && right.dims().last() == Some(&width);
    if !is_short_row || left.len() < BLOCK || left.dims() != dims || !left.is_dense() {
        return Ok(None);
    }
    let rows = left.len() / width;
    let copies = (2..=BLOCK / width).rfind(|&copies| rows.is_multiple_of(copies)).unwrap_or(1);
    let repeated = right.reshaped(&[width])?.broadcast_to(&[copies, width])?;
    repeated.reshaped(&[copies * width]).map(Some)
}

fn combine<T: Real>(
    dims: &[usize],
    left: Array,
    right: Array,
    body: Loop<'_, T, T, T>,
) -> Result<Array> {
    let reusable = |array: &Array| array.is_writable() && array.dims() == dims;
    if reusable(&left) {
        overwrite(left, &right, body)
    } else if reusable(&right) {
        overwrite::<T>(right, &left, &|right, left, out| body(left, right, out))
    } else {
        allocate(dims, &left, &right, body)
    }
}

fn allocate<A: Element, B: Element, O: Element>(
    dims: &[usize],
    a: &Array,
    b: &Array,
    body: Loop<'_, A, B, O>,
) -> Result<Array> {
    let runs = paired_runs(dims, a, b)?;
    let (len, [a_step, b_step]) = (runs.run_len, runs.steps);
    let (mut a, mut b) = (Reader::new(a, a_step)?, Reader::new(b, b_step)?);
    let mut elements = Vec::with_capacity(dims.iter().product());
    // A block of one long string would hold that many copies of it.
    let block = if A::TYPE == DataType::String { 1 } else { BLOCK };
    for [a_start, b_start] in runs {
        for done in (0..len).step_by(block) {
            let (count, filled) = (block.min(len - done), elements.len());
            elements.resize(filled + count, O::default());
            let a_run = a.slice(a_start.wrapping_add_signed(done as isize * a_step), count);
            let b_run = b.slice(b_start.wrapping_add_signed(done as isize * b_step), count);
            body(a_run, b_run, &mut elements[filled..]);
        }
    }
    Array::from_vec(dims, elements)
}

/// Replaces `target`, which is the loop's first operand, by the result.
fn overwrite<T: Real>(mut target: Array, other: &Array, body: Loop<'_, T, T, T>) -> Result<Array> {
    let runs = paired_runs(target.dims(), &target, other)?;
    let (len, [_, step], offset) = (runs.run_len, runs.steps, target.offset());
    let mut other = Reader::new(other, step)?;
    let elements = target.values_mut::<T>()?;
    let mut before = smallvec::SmallVec::<[T; 64]>::new();
    for [start, mut other_start] in runs {
        for block in elements[start - offset..][..len].chunks_mut(BLOCK) {
            before.clear();
            before.insert_from_slice(0, block);
            body(&before, other.slice(other_start, block.len()), block);
            other_start = other_start.wrapping_add_signed(block.len() as isize * step);
        }
    }
    Ok(target)
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Attributes;
    use onnxdsl_core::ir::Operation;
    use onnxdsl_core::{Array, Op};

    fn subtract(a: Array, b: Array) -> Array {
        let operation = Operation { op: Op::Sub, attributes: &Attributes::NONE, output_count: 1 };
        let mut outputs = crate::execute(operation, &mut [Some(a.into()), Some(b.into())]).unwrap();
        outputs.remove(0).into_tensor().unwrap()
    }

    fn counting(dims: &[usize]) -> Array {
        Array::from_vec(dims, (0..dims.iter().product::<usize>() as i64).collect()).unwrap()
    }

    /// Each is the only holder of its memory, and broadcasts to `[2, 1500]`.
    const LAYOUTS: &[fn() -> Array] = &[
        || counting(&[2, 1500]),
        || counting(&[3, 1500]).sliced(0, 1, 2, 1).unwrap(),
        || counting(&[1500, 2]).permuted(&[1, 0]).unwrap(),
        || counting(&[2, 3000]).sliced(1, 2999, 1500, -2).unwrap(),
        || counting(&[1500]),
        || counting(&[2, 1]),
        || Array::scalar(7_i64).broadcast_to(&[2, 1500]).unwrap(),
    ];

    #[test]
    fn every_pair_of_layouts_agrees_with_ndarray() {
        for (a, b) in LAYOUTS.iter().flat_map(|a| LAYOUTS.iter().map(move |b| (a, b))) {
            let (held_a, held_b) = (a(), b());
            let expected = &held_a.view::<i64>().unwrap() - &held_b.view::<i64>().unwrap();
            let expected = Array::from_ndarray(expected).unwrap();
            assert_eq!(subtract(a(), b()), expected);
            assert_eq!(subtract(held_a.clone(), b()), expected);
            assert_eq!(subtract(held_a.clone(), held_b.clone()), expected);
            assert_eq!((held_a, held_b), (a(), b()));
        }
    }

    #[test]
    fn a_short_row_meets_every_row() {
        for dims in [[20, 30, 3], [1, 521, 2], [7, 11, 31]] {
            let (many, row) = (counting(&dims), counting(&[1, dims[2]]));
            let expected = &many.view::<i64>().unwrap() - &row.view::<i64>().unwrap();
            let expected = Array::from_ndarray(expected).unwrap();
            assert_eq!(subtract(many.clone(), row.clone()), expected);
            assert_eq!(subtract(many, row), expected);
        }
    }

    #[test]
    fn the_result_reuses_an_operand_that_nothing_else_holds() {
        let address = |array: &Array| array.buffer::<i64>().unwrap().as_ptr();
        let (left, right) = (counting(&[4]), counting(&[4]));
        let expected = (address(&left), address(&right));
        let results = (subtract(left, counting(&[1])), subtract(counting(&[1]), right));
        assert_eq!((address(&results.0), address(&results.1)), expected);
    }
}

//! Products of `f64` matrices, and of integers of 32 and 64 bits.

use std::convert::Infallible;

use ndarray::{ArrayViewMut2, s};

use super::{Matrix, Multiply, Offsets, Product, Right, Workspace, chunks, pieces};

/// Fills `target` with the bias, and gives the right operand.
fn begin<'a, T>(product: &Product<'a, T>, target: &mut ArrayViewMut2<'_, T>) -> Matrix<'a, T>
where
    T: Multiply<Panels = Infallible>,
{
    match product.bias {
        Some(bias) => target.assign(&ndarray::aview1(bias)),
        None => target.fill(T::default()),
    }
    match product.right {
        Right::Plain(right) => right,
        Right::Packed(&never, _) => match never {},
    }
}

fn multiply_integers<T>(product: Product<'_, T>, mut target: ArrayViewMut2<'_, T>)
where
    T: Multiply<Panels = Infallible>,
{
    let (left, right) = (product.left, begin(&product, &mut target));
    for row in 0..left.height() {
        for inner in 0..left.width() {
            let factor = left.at(row, inner);
            for column in 0..right.width() {
                let sum = &mut target[[row, column]];
                *sum = sum.plus(factor.times(right.at(inner, column)));
            }
        }
    }
}

macro_rules! integers {
    ($($rust:ty),*) => {$(
        impl Multiply for $rust {
            type Panels = Infallible;

            fn multiply(product: Product<'_, Self>, target: ArrayViewMut2<'_, Self>, _: &mut Workspace<Self>) {
                multiply_integers(product, target);
            }
        }
    )*};
}

integers!(u32, u64);

impl Multiply for f64 {
    type Panels = Infallible;

    fn multiply(
        product: Product<'_, f64>,
        mut target: ArrayViewMut2<'_, f64>,
        _: &mut Workspace<f64>,
    ) {
        /// The rows that are copied at a time, if no strides describe them.
        const BLOCK_HEIGHT: usize = 256;
        let (left, right) = (product.left, begin(&product, &mut target));
        if strides(left).is_some() && product.period >= left.width() {
            return add_product(left, right, target);
        }
        let mut copy = Vec::new();
        for rows in pieces(0..left.height(), BLOCK_HEIGHT) {
            for chunk in chunks(left.width(), product.period) {
                copy.clear();
                for row in rows.clone() {
                    copy.extend(chunk.clone().map(|column| left.at(row, column)));
                }
                let sums = target.slice_mut(s![rows.clone(), ..]);
                add_product(Matrix::dense(&copy, rows.len()), right.with_rows(chunk), sums);
            }
        }
    }
}

/// The offset of the first element, and the strides.
fn strides(matrix: Matrix<'_, f64>) -> Option<[isize; 3]> {
    match (matrix.rows, matrix.columns) {
        (Offsets::Even { first: top, step: down, .. }, Offsets::Even { first, step, .. }) => {
            Some([top + first, down, step])
        }
        _ => None,
    }
}

/// Strides must describe both operands.
fn add_product(a: Matrix<'_, f64>, b: Matrix<'_, f64>, mut sums: ArrayViewMut2<'_, f64>) {
    assert!(a.width() == b.height() && sums.dim() == (a.height(), b.width()));
    let [[a_first, a_down, a_across], [b_first, b_down, b_across]] =
        [a, b].map(|it| strides(it).expect("only a left operand lists its offsets"));
    let (down, across) = (sums.strides()[0], sums.strides()[1]);
    // SAFETY: `checked_start` checks the reach of each operand, and the assertion that the sizes
    // agree. Nothing else borrows the elements of `sums`.
    unsafe {
        matrixmultiply::dgemm(
            a.height(),
            a.width(),
            b.width(),
            1.0,
            a.checked_start().offset(a_first),
            a_down,
            a_across,
            b.checked_start().offset(b_first),
            b_down,
            b_across,
            1.0,
            sums.as_mut_ptr(),
            down,
            across,
        );
    }
}

//! Each set of instructions is compared with scalar loops, bit for bit.

use fastrand::Rng;
use ndarray::{Array2, ShapeBuilder};
use onnxdsl_core::DataType::{self, F16, F32, I4, I8, U4, U8};

use super::panels::Panels;
use super::*;
use crate::cases::noise;
use crate::vector::LANES;
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::PORTABLE_FUSES;
use crate::weights::{Table, Widening};

/// Rows, terms and columns, on both sides of the size of a tile, a strip, a panel, a chunk and a block.
const SIZES: [[usize; 3]; 8] = [
    [2, 1, 16],
    [3, 17, 33],
    [5, 5, 64],
    [7, 300, 13],
    [13, 7, 83],
    [197, 3, 17],
    [40, 21, 2],
    [35, 33, 48],
];

fn workspaces<T: Default>() -> impl Iterator<Item = Workspace<T>> {
    Vectors::available().iter().map(|&vectors| {
        let mut work = Workspace::default();
        work.vectors = vectors;
        work
    })
}

/// The same matrix by rows, by columns, and with neither dense.
fn layouts(matrix: &Array) -> [Array; 3] {
    let turned = |it: &Array| it.permuted(&[1, 0]).unwrap();
    let reversed = |it: Array| {
        let width = it.dims()[1];
        it.sliced(1, width - 1, width, -1).unwrap()
    };
    [
        matrix.clone(),
        turned(&turned(matrix).to_dense()),
        reversed(reversed(matrix.clone()).to_dense()),
    ]
}

fn matrix(array: &Array) -> Matrix<'_, f32> {
    Matrix::of(array, array.buffer().unwrap(), 0)
}

fn scalar_product(
    [a, b]: [&Array; 2],
    bias: &[f32],
    period: usize,
    vectors: Vectors,
) -> Array2<f32> {
    let fuses = vectors != Vectors::Baseline || PORTABLE_FUSES;
    let (a, b) = (matrix(a), matrix(b));
    Array2::from_shape_fn([a.height(), b.width()], |(row, column)| {
        let (mut total, mut chunk) = (bias.get(column).copied().unwrap_or(0.0), 0.0);
        for k in 0..a.width() {
            let (x, y) = (a.at(row, k), b.at(k, column));
            chunk = if fuses { x.mul_add(y, chunk) } else { x * y + chunk };
            if ((k + 1) % period).is_multiple_of(256) || k + 1 == a.width() {
                total += std::mem::take(&mut chunk);
            }
        }
        total
    })
}

fn scalar_row_product(factors: &[f32], b: Matrix<'_, f32>) -> Vec<f32> {
    let lane = |column, lane| {
        (lane..factors.len()).step_by(LANES).fold(0.0, |sum, k| sum + factors[k] * b.at(k, column))
    };
    let total = |column| (0..LANES).fold(0.0, |total, k| total + lane(column, k));
    (0..b.width()).map(total).collect()
}

/// `right` must stand for the matrix `b`.
fn assert_products<'a>(
    a: &'a Array,
    b: &Array,
    right: impl Fn() -> Right<'a, f32>,
    random: &mut Rng,
) {
    let ([height, inner], width) = ([a.dims()[0], a.dims()[1]], b.dims()[1]);
    for mut work in workspaces() {
        let bias = Vec::from_iter((0..width * random.usize(..2)).map(|_| random.f32()));
        let period = if random.bool() { inner } else { random.usize(1..=inner) };
        let mut found = Array2::from_elem([height, width].set_f(random.bool()), f32::NAN);
        let expected = scalar_product([a, b], &bias, period, work.vectors);
        let bias = Some(&bias[..]).filter(|it| !it.is_empty());
        f32::multiply(
            Product { left: matrix(a), right: right(), bias, period },
            found.view_mut(),
            &mut work,
        );
        assert_eq!(found, expected, "{:?}", work.vectors);

        let (row, mut found) = (matrix(a).with_rows(0..1), Array2::zeros([1, width]));
        f32::multiply_row(row, right(), found.view_mut(), &mut work);
        let expected = scalar_row_product(row.row(0, &mut Vec::new()), matrix(b));
        assert_eq!(found.row(0).to_vec(), expected, "{:?}", work.vectors);
    }
}

#[test]
fn floats_in_any_layout_and_packed() -> Result<()> {
    let random = &mut Rng::with_seed(1);
    for [height, inner, width] in SIZES {
        let (a, b) = (noise(random, F32, &[height, inner]), noise(random, F32, &[inner, width]));
        for (a, b) in layouts(&a).iter().zip(layouts(&b).iter().rev()) {
            let panels = Panels::of_floats(matrix(b))?;
            assert_products(a, b, || Right::Plain(matrix(b)), random);
            assert_products(a, b, || Right::Packed(&panels, 0..width), random);
        }
    }
    Ok(())
}

/// A deferred weight with blocks of 32 rows, and its elements by a plain loop.
fn narrow_weight(
    random: &mut Rng,
    dtype: DataType,
    [height, width]: [usize; 2],
) -> Result<[Array; 2]> {
    let numbers = noise(random, dtype, &[height, width]);
    let [zeros, scales] = [dtype, F32].map(|it| noise(random, it, &[height.div_ceil(32), width]));
    let (mut widening, mut elements) =
        (Widening::cast(&numbers).unwrap(), numbers.cast(F32)?.into_vec::<f32>()?);
    if dtype.is_integer() {
        [widening.zeros, widening.scales] =
            [&zeros, &scales].map(|it| Some(Table::new(it)?.in_blocks(0, 32)));
        let (zeros, scales) = (zeros.cast(F32)?.into_vec::<f32>()?, scales.values::<f32>()?);
        for (position, element) in elements.iter_mut().enumerate() {
            let block = position / width / 32 * width + position % width;
            *element = (*element - zeros[block]) * scales[block];
        }
    }
    Ok([Array::deferred(widening)?, Array::from_vec(numbers.dims(), elements)?])
}

#[test]
fn narrow_weights_give_what_their_wide_forms_give() -> Result<()> {
    let random = &mut Rng::with_seed(2);
    for dtype in [F16, U8, I8, U4, I4] {
        for [height, inner, width] in [[3, 70, 17], [2, 270, 12], [7, 16, 70]] {
            let a = noise(random, F32, &[height, inner]);
            let [deferred, wide] = narrow_weight(random, dtype, [inner, width])?;
            let panels = f32::pack(&deferred)?.expect("it is narrow");
            assert_products(&a, &wide, || Right::Packed(&panels[0], 0..width), random);
            assert_eq!(deferred, wide);
        }
    }
    Ok(())
}

#[test]
fn bytes_are_exact_whatever_their_signs_and_zero_points() -> Result<()> {
    let random = &mut Rng::with_seed(3);
    let sizes = SIZES.into_iter().chain([[1, 1030, 17]]);
    for ([height, inner, width], types) in
        sizes.zip([[U8, I8], [I8, U8], [U8, U8], [I8, I8]].iter().cycle())
    {
        let dims = [[height, inner], [height, 1], [inner, width], [1, width]];
        let [a, a_zeros, b, b_zeros] = [0, 1, 2, 3].map(|k| noise(random, types[k / 2], &dims[k]));
        let (words, panels) =
            (Words::new(&a, inner, 1)?, BytePanels::of_stack(&layouts(&b)[height % 3], 1)?);
        let [a, a_zeros, b, b_zeros] = [a, a_zeros, b, b_zeros].map(|it| it.to_i64s().unwrap());
        let expected = Array2::from_shape_fn([height, width], |(row, column)| {
            let term =
                |k| (a[row * inner + k] - a_zeros[row]) * (b[k * width + column] - b_zeros[column]);
            (0..inner).map(term).sum::<i64>() as u32
        });
        for mut work in workspaces() {
            let mut found = Array2::from_elem([height, width].set_f(random.bool()), 1);
            let row_zero = |row: usize| (a_zeros[row] as u32).wrapping_add(words.shift);
            let left = Matrix::dense(&words.words, height);
            panels[0].multiply(
                left,
                0..width,
                [&row_zero, &|column| b_zeros[column] as u32],
                found.view_mut(),
                &mut work,
            );
            assert_eq!(found, expected, "{:?}", work.vectors);
        }
    }
    Ok(())
}

#[test]
#[should_panic = "is_inside"]
fn an_operand_that_reaches_past_its_buffer_is_never_read() {
    let (buffer, mut target) = ([0.0; 32], Array2::zeros([2, 16]));
    let product = Product::new(
        Matrix::listed(&buffer, &[0, 31], &[0, 1]),
        Right::Plain(Matrix::dense(&buffer, 2)),
    );
    f32::multiply(product, target.view_mut(), &mut Workspace::default());
}

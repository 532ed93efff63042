//! A weight of `f32` that is known by the narrow numbers that it is widened from.

use std::ops::Range;

use half::f16;
use onnxdsl_core::array::Recipe;
use onnxdsl_core::{Array, DataType, Dims};

use super::Key;
use super::table::{Integers, Sheet, Table};
use crate::elementwise::converted;
use crate::matrix::{Matrix, Offsets};

/// Stands for `(numbers - zeros) * scales`, where each step rounds to `f32`.
#[derive(Clone)]
pub(crate) struct Widening {
    pub(crate) dims: Dims,
    pub(crate) numbers: Table,
    pub(crate) zeros: Option<Table>,
    pub(crate) scales: Option<Table>,
}

impl Widening {
    /// A Cast of `numbers`, if they are of a narrow type.
    pub(crate) fn cast(numbers: &Array) -> Option<Self> {
        let table = Table::new(numbers).filter(|_| numbers.dtype() != DataType::F32)?;
        Some(Self { dims: numbers.dims().into(), numbers: table, zeros: None, scales: None })
    }

    /// The numbers, if this is no more than their Cast.
    pub(crate) fn cast_operand(&self) -> Option<&Array> {
        self.numbers.as_array(&self.dims).filter(|_| self.zeros.is_none() && self.scales.is_none())
    }

    pub(crate) fn has_integers(&self) -> bool {
        self.numbers.is_integer()
    }

    pub(super) fn describe(&self, key: &mut Key) {
        key.add_lists(&self.dims, &[]);
        for table in [Some(&self.numbers), self.zeros.as_ref(), self.scales.as_ref()] {
            key.view.push(usize::from(table.is_some()));
            table.inspect(|table| table.describe(key));
        }
    }

    /// A matrix of the elements, by their row-major positions. `None` if its rows and its columns
    /// cut across the axes.
    pub(crate) fn matrix(&self, [rows, columns]: [Offsets<'_>; 2]) -> Option<NarrowMatrix<'_>> {
        let lowest = columns.iter().min()?;
        let rows = Vec::from_iter(rows.iter().map(|row| (row + lowest) as usize));
        let columns = Vec::from_iter(columns.iter().map(|column| (column - lowest) as usize));
        let [numbers, zeros, scales] =
            [Some(&self.numbers), self.zeros.as_ref(), self.scales.as_ref()].map(|table| {
                table.map_or(Some(None), |it| it.sheet(&self.dims, &rows, &columns).map(Some))
            });
        Some(NarrowMatrix { numbers: numbers??, zeros: zeros?, scales: scales? })
    }
}

/// These positions of the first axis of a deferred weight, without computing the others.
pub(crate) fn narrow_rows(weight: &Array, indices: &[usize]) -> Option<Vec<f32>> {
    let (widening, row) = (weight.recipe::<Widening>()?, weight.at(0, 0).ok()?);
    let rows = Vec::from_iter(indices.iter().map(|&index| index as isize * weight.strides()[0]));
    let columns = Vec::from_iter((0..row.len()).map(|column| row.position_of(column) as isize));
    Some(widening.matrix([Offsets::Listed(&rows), Offsets::Listed(&columns)])?.elements())
}

impl Recipe for Widening {
    fn dims(&self) -> &[usize] {
        &self.dims
    }

    fn elements(&self) -> Vec<f32> {
        if let Some(numbers) = self.cast_operand() {
            return converted(numbers, DataType::F32)
                .and_then(Array::into_vec)
                .expect("they are real");
        }
        let (len, mut width) = (self.dims.iter().product::<usize>(), 1);
        // The columns take whole axes while that brings the matrix nearer to a square, which keeps
        // the lists of offsets short.
        for size in self.dims.iter().rev() {
            width *= if width * size <= len / width { size } else { break };
        }
        let rows = Offsets::Even { first: 0, step: width as isize, len: len / width };
        let matrix = self.matrix([rows, Offsets::Even { first: 0, step: 1, len: width }]);
        matrix.expect("each axis belongs to the rows or to the columns").elements()
    }
}

pub(crate) struct NarrowMatrix<'a> {
    numbers: Sheet<'a>,
    zeros: Option<Sheet<'a>>,
    scales: Option<Sheet<'a>>,
}

/// The forms in which a narrow matrix can be multiplied.
pub(crate) enum Stored<'a> {
    Halves(Matrix<'a, f16>),
    Steps(Quantized<'a>),
}

impl NarrowMatrix<'_> {
    /// In row-major order.
    pub(crate) fn elements(&self) -> Vec<f32> {
        let width = self.numbers.columns.len();
        let mut elements = vec![0.0; self.numbers.rows.len() * width];
        for (row, out) in elements.chunks_exact_mut(width).enumerate() {
            self.numbers.apply(row, 0..width, out, |_, number| number);
            self.zeros.iter().for_each(|it| it.apply(row, 0..width, out, |x, zero| x - zero));
            self.scales.iter().for_each(|it| it.apply(row, 0..width, out, |x, scale| x * scale));
        }
        elements
    }

    pub(crate) fn stored(&self) -> Option<Stored<'_>> {
        let Some(integers) = self.numbers.integers() else {
            let is_cast = self.zeros.is_none() && self.scales.is_none();
            return self.numbers.halves().filter(|_| is_cast).map(Stored::Halves);
        };
        // Raising a zero point that is a fraction could round it.
        let is_exact = integers.zero == 0 || self.zeros.iter().all(|it| it.integers().is_some());
        is_exact.then_some(Stored::Steps(Quantized { matrix: self, integers }))
    }
}

/// A narrow matrix of integers. It shows them as steps, which are never negative.
pub(crate) struct Quantized<'a> {
    matrix: &'a NarrowMatrix<'a>,
    integers: Integers<'a>,
}

impl Quantized<'_> {
    pub(crate) fn dims(&self) -> [usize; 2] {
        [self.matrix.numbers.rows.len(), self.matrix.numbers.columns.len()]
    }

    pub(crate) fn bits(&self) -> u32 {
        self.integers.bits
    }

    /// The largest power of two such that each block of so many rows shares its parameters.
    pub(crate) fn block_height(&self) -> usize {
        let parameters = self.matrix.zeros.iter().chain(&self.matrix.scales);
        let changes = parameters
            .flat_map(|it| (1..it.rows.len()).filter(|&row| it.rows[row] != it.rows[row - 1]));
        1 << changes.fold(1 << (usize::BITS - 2), |all, row| all | row).trailing_zeros()
    }

    pub(crate) fn read_steps(&self, row: usize, columns: Range<usize>, steps: &mut [u8]) {
        self.matrix.numbers.read_steps(self.integers, row, columns, steps);
    }

    pub(crate) fn read_parameters(
        &self,
        row: usize,
        columns: Range<usize>,
        zeros: &mut [f32],
        scales: &mut [f32],
    ) {
        zeros.fill(self.integers.zero.into());
        scales.fill(1.0);
        self.matrix
            .zeros
            .iter()
            .for_each(|it| it.apply(row, columns.clone(), zeros, |x, zero| x + zero));
        self.matrix
            .scales
            .iter()
            .for_each(|it| it.apply(row, columns.clone(), scales, |_, scale| scale));
    }
}

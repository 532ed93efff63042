//! Matrices whose rows and columns lie anywhere in a buffer.
//!
//! An element is found by adding an offset for its row to one for its column. That describes any
//! strides, and also the windows of a convolution, which so need not be copied.

use std::ops::Range;

use onnxdsl_core::Array;

/// Where each row lies, or each column.
#[derive(Clone, Copy)]
pub(crate) enum Offsets<'a> {
    Even { first: isize, step: isize, len: usize },
    Listed(&'a [isize]),
}

impl<'a> Offsets<'a> {
    /// Those of the rows and the columns of one matrix in a stack, counted in row-major order.
    pub(crate) fn of(stack: &Array, index: usize) -> [Self; 2] {
        let [down, across] = [2, 1].map(|back| stack.rank() - back);
        let first = stack.position_of(index * stack.dims()[down] * stack.dims()[across]) as isize;
        [(down, first), (across, 0)].map(|(axis, first)| Self::Even {
            first,
            step: stack.strides()[axis],
            len: stack.dims()[axis],
        })
    }

    pub(crate) fn len(self) -> usize {
        match self {
            Self::Even { len, .. } => len,
            Self::Listed(list) => list.len(),
        }
    }

    #[inline]
    pub(crate) fn at(self, index: usize) -> isize {
        match self {
            Self::Even { first, step, .. } => first + index as isize * step,
            Self::Listed(list) => list[index],
        }
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = isize> + Clone + use<'a> {
        (0..self.len()).map(move |index| self.at(index))
    }

    pub(crate) fn part(self, range: Range<usize>) -> Self {
        assert!(range.end <= self.len());
        match self {
            Self::Even { step, .. } => {
                Self::Even { first: self.at(range.start), step, len: range.len() }
            }
            Self::Listed(list) => Self::Listed(&list[range]),
        }
    }

    /// Whether each follows right after the one before.
    pub(crate) fn is_dense(self) -> bool {
        match self {
            Self::Even { step, len, .. } => step == 1 || len == 1,
            Self::Listed(list) => list.windows(2).all(|pair| pair[1] == pair[0] + 1),
        }
    }

    /// Borrowed, or else written to `spare`.
    pub(crate) fn list(self, spare: &'a mut Vec<isize>) -> &'a [isize] {
        match self {
            Self::Listed(list) => list,
            Self::Even { first, step, len } => {
                spare.clear();
                spare.extend((0..len as isize).map(|index| first + index * step));
                spare
            }
        }
    }

    /// The least and the greatest.
    #[inline]
    fn span(self) -> [isize; 2] {
        let widen = |[low, high]: [isize; 2], &it: &isize| [low.min(it), high.max(it)];
        match self {
            Self::Even { first, len, .. } => widen([first; 2], &self.at(len - 1)),
            Self::Listed(list) => list.iter().fold([list[0]; 2], widen),
        }
    }
}

/// It is not empty.
pub(crate) struct Matrix<'a, T> {
    pub(crate) buffer: &'a [T],
    pub(crate) rows: Offsets<'a>,
    pub(crate) columns: Offsets<'a>,
}

impl<T> Clone for Matrix<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Matrix<'_, T> {}

impl<'a, T: Copy> Matrix<'a, T> {
    /// One matrix of a stack whose elements are in `buffer`.
    pub(crate) fn of(stack: &Array, buffer: &'a [T], index: usize) -> Self {
        let [rows, columns] = Offsets::of(stack, index);
        Self { buffer, rows, columns }
    }

    /// Takes the elements in row-major order.
    pub(crate) fn dense(buffer: &'a [T], height: usize) -> Self {
        let width = buffer.len() / height;
        let rows = Offsets::Even { first: 0, step: width as isize, len: height };
        Self { buffer, rows, columns: Offsets::Even { first: 0, step: 1, len: width } }
    }

    pub(crate) fn listed(buffer: &'a [T], rows: &'a [isize], columns: &'a [isize]) -> Self {
        Self { buffer, rows: Offsets::Listed(rows), columns: Offsets::Listed(columns) }
    }

    pub(crate) fn height(self) -> usize {
        self.rows.len()
    }

    pub(crate) fn width(self) -> usize {
        self.columns.len()
    }

    pub(crate) fn with_rows(self, rows: Range<usize>) -> Self {
        Self { rows: self.rows.part(rows), ..self }
    }

    pub(crate) fn with_columns(self, columns: Range<usize>) -> Self {
        Self { columns: self.columns.part(columns), ..self }
    }

    pub(crate) fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    #[inline]
    pub(crate) fn at(self, row: usize, column: usize) -> T {
        self.buffer[(self.rows.at(row) + self.columns.at(column)) as usize]
    }

    /// A row, if the columns are [dense](Offsets::is_dense).
    #[inline]
    pub(crate) fn dense_row(self, row: usize) -> &'a [T] {
        &self.buffer[(self.rows.at(row) + self.columns.at(0)) as usize..][..self.width()]
    }

    /// Borrowed if its elements are neighbours, and else copied to `spare`.
    pub(crate) fn row<'b>(self, row: usize, spare: &'b mut Vec<T>) -> &'b [T]
    where
        'a: 'b,
    {
        if self.columns.is_dense() {
            return self.dense_row(row);
        }
        spare.clear();
        spare.extend((0..self.width()).map(|column| self.at(row, column)));
        spare
    }

    /// The start of the buffer, after checking that every element lies in it.
    #[inline]
    pub(super) fn checked_start(self) -> *const T {
        let ([top, bottom], [left, right]) = (self.rows.span(), self.columns.span());
        let is_inside = |row: isize, column| {
            row.checked_add(column).is_some_and(|at| (at as usize) < self.buffer.len())
        };
        assert!(is_inside(top, left) && is_inside(bottom, right));
        self.buffer.as_ptr()
    }
}

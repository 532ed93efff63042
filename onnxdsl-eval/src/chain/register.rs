//! Where a chain keeps one tile of a value.

use std::ops::Range;

use onnxdsl_core::DataType;

use super::operand::{Cells, Writable, convert, of_integer};
use crate::vector::bytes::low_byte;
use crate::vector::{halves, widest};

pub(super) struct Register<'a> {
    pub(super) floats: &'a mut [f32],
    /// Where the floats go in the end, unless they are there already.
    result: Option<Writable<'a>>,
}

impl<'a> Register<'a> {
    pub(super) fn new(floats: &'a mut [f32]) -> Self {
        Self { floats, result: None }
    }

    /// Lets the register stand for a part of a result. One of `f32` is computed where it lies.
    pub(super) fn hold(&mut self, result: &'a mut Writable<'_>, range: Range<usize>) {
        match result {
            Cells::Words(words) => self.floats = &mut words[range],
            Cells::Halves(halves) => self.result = Some(Cells::Halves(&mut halves[range])),
            Cells::Bytes(bytes) => self.result = Some(Cells::Bytes(&mut bytes[range])),
        }
    }

    /// Reads the operand that the result is written over.
    pub(super) fn load_in_place(&mut self, dtype: DataType) {
        match &self.result {
            Some(Cells::Halves(halves)) => convert(&Cells::Halves(halves), dtype, 0, self.floats),
            Some(Cells::Bytes(bytes)) => convert(&Cells::Bytes(bytes), dtype, 0, self.floats),
            _ if dtype == DataType::I32 => {
                widest!(self.floats.iter_mut().for_each(|word| *word = of_integer(*word)))
            }
            _ => {}
        }
    }

    pub(super) fn store(&mut self) {
        match &mut self.result {
            Some(Cells::Halves(halves)) => halves::narrow(self.floats, halves),
            Some(Cells::Bytes(bytes)) => {
                widest!(
                    bytes.iter_mut().zip(&*self.floats).for_each(|(byte, &x)| *byte = low_byte(x))
                );
            }
            _ => {}
        }
    }
}

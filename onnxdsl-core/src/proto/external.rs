//! The data file beside a model: where each tensor goes in it, and how a message points there.

use std::io::{self, Read, Write};

use super::raw::{raw_size, write_raw};
use crate::{Array, DataType, Result, error};

pub(super) const LOCATION: &str = "location";
pub(super) const OFFSET: &str = "offset";
pub(super) const LENGTH: &str = "length";

/// Runtimes need the operands that decide shapes before they open a data file.
const EXTERNAL_FROM_BYTES: usize = 1 << 10;
/// Such operands, the sizes of a Split for one, are vectors of `int64` and can be longer.
const EXTERNAL_SIZES_FROM_BYTES: usize = 64 << 10;

const PAGE_BYTES: u64 = 4 << 10;
/// Windows maps files only at multiples of this. The padding is worth it for large tensors.
const GRANULE_BYTES: u64 = 64 << 10;
const GRANULE_FROM_BYTES: usize = 1 << 20;

/// Where a tensor's raw data lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// A path, as the model spells it.
    pub location: String,
    pub offset: u64,
    pub length: Option<u64>,
}

impl Place {
    /// Checksums and unknown keys are ignored, as runtimes do not agree on them.
    pub(crate) fn set(&mut self, key: &str, value: String) -> Result<()> {
        let number = || {
            let parsed = value.parse::<u64>();
            parsed.map_err(|_| error!("the external data's {key} `{value}` is not a size"))
        };
        match key {
            OFFSET => self.offset = number()?,
            LENGTH => self.length = Some(number()?),
            LOCATION => self.location = value,
            _ => {}
        }
        Ok(())
    }
}

/// The layout of a data file, which shares its tensors with the model.
#[derive(Default)]
pub struct DataFile {
    location: String,
    /// Each tensor, after this much padding.
    tensors: Vec<(u64, Array)>,
    size: u64,
}

impl DataFile {
    pub(super) fn new(location: &str) -> Self {
        Self { location: location.into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.tensors.is_empty()
    }

    pub fn write_to(&self, out: &mut dyn Write) -> Result<()> {
        for (padding, array) in &self.tensors {
            io::copy(&mut io::repeat(0).take(*padding), out)?;
            write_raw(array, out)?;
        }
        Ok(())
    }

    /// Gives `array` a place, unless it belongs in the model itself.
    pub(super) fn offer(&mut self, array: &Array) -> Result<Option<Place>> {
        let length = raw_size(array.dtype(), array.dims())?;
        let may_be_sizes = array.dtype() == DataType::I64 && array.rank() == 1;
        if length < if may_be_sizes { EXTERNAL_SIZES_FROM_BYTES } else { EXTERNAL_FROM_BYTES } {
            return Ok(None);
        }
        let alignment = if length < GRANULE_FROM_BYTES { PAGE_BYTES } else { GRANULE_BYTES };
        let (offset, length) = (self.size.next_multiple_of(alignment), length as u64);
        self.tensors.push((offset - self.size, array.clone()));
        self.size = (offset.checked_add(length).filter(|&size| size <= i64::MAX as u64))
            .ok_or_else(|| error!(LimitExceeded, "the weights are larger than any file"))?;
        Ok(Some(Place { location: self.location.clone(), offset, length: Some(length) }))
    }
}

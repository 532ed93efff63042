//! Collects one tensor per trip into a tensor with one more axis.

use onnxdsl_core::array::Word;
use onnxdsl_core::{Array, DataType, Dims, Result, Value, dispatch_word, ensure, error};

use super::memory::text_bytes;
use super::state::Run;

/// Copies each row at once. A row that was kept might be a view of a carried tensor, and then
/// every write to that tensor would have to copy it.
#[derive(Default)]
pub(super) struct Rows {
    /// With the first row's element type and sizes.
    words: Option<(Box<dyn Words>, DataType, Dims)>,
    count: usize,
    bytes: usize,
}

impl Rows {
    pub(super) fn push(&mut self, row: &Value, run: &mut Run<'_>) -> Result<()> {
        let row = row.as_tensor()?;
        let (words, dtype, dims) = self.words.get_or_insert_with(|| {
            let words =
                dispatch_word!(row.dtype(), W => Box::new(Vec::<W>::new()) as Box<dyn Words>);
            (words, row.dtype(), row.dims().into())
        });
        ensure!(
            (*dtype, &dims[..]) == (row.dtype(), row.dims()),
            "it collects {dtype}{dims:?} on the first trip, but {} on this one",
            row.ty()
        );
        let bytes = row.len() * dtype.size_in_memory() + text_bytes(row);
        run.reserve(bytes)?;
        if let Some(meter) = &mut run.meter {
            meter.add(bytes);
            meter.collected += bytes;
        }
        self.count += 1;
        self.bytes += bytes;
        words.append(row)
    }

    /// The rows along a new first axis. There must be one at least.
    pub(super) fn finish(self, run: &mut Run<'_>) -> Result<Array> {
        if let Some(meter) = &mut run.meter {
            meter.collected -= self.bytes;
        }
        let (words, dtype, mut dims) = self.words.ok_or_else(|| error!("there are no rows"))?;
        dims.insert(0, self.count);
        words.into_array(dtype, &dims)
    }
}

trait Words {
    fn append(&mut self, row: &Array) -> Result<()>;
    fn into_array(self: Box<Self>, dtype: DataType, dims: &[usize]) -> Result<Array>;
}

impl<W: Word> Words for Vec<W> {
    fn append(&mut self, row: &Array) -> Result<()> {
        self.try_reserve(row.len())
            .map_err(|_| error!(LimitExceeded, "there is no memory for another row"))?;
        self.extend_from_slice(&row.words()?);
        Ok(())
    }

    fn into_array(self: Box<Self>, dtype: DataType, dims: &[usize]) -> Result<Array> {
        Array::from_words(dtype, dims, *self)
    }
}

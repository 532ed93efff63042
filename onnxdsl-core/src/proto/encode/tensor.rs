//! Writes tensors: strings one by one, and everything else as raw data.

use super::remaining_notes;
use crate::ir::{Initializer, SparseInitializer};
use crate::proto::generated::{sparse_tensor_proto, tensor_proto};
use crate::proto::{Encoded, check_whole_bytes};
use crate::{Context, DataType, Result};

pub(super) fn dense(out: &mut Encoded, tensor: &Initializer) -> Result<()> {
    use tensor_proto::*;
    let (array, dtype) = (&tensor.array, tensor.array.dtype());
    check_whole_bytes(dtype).context(|| format!("tensor `{}`", tensor.name))?;
    array.dims().iter().for_each(|&dim| out.int(DIMS, dim as i64));
    out.int(DATA_TYPE, dtype.code().into());
    if dtype == DataType::String {
        array.values::<String>()?.iter().for_each(|text| out.text(STRING_DATA, text));
    }
    out.text_unless_empty(NAME, &tensor.name);
    if dtype != DataType::String {
        out.elements(RAW_DATA, array)?;
    }
    out.text_unless_empty(DOC_STRING, &tensor.notes.doc);
    remaining_notes(out, METADATA_PROPS, &tensor.notes)
}

pub(super) fn sparse(out: &mut Encoded, tensor: &SparseInitializer) -> Result<()> {
    use sparse_tensor_proto::*;
    out.message(VALUES, |out| dense(out, &tensor.values))?;
    out.message(INDICES, |out| dense(out, &tensor.indices))?;
    tensor.dims.iter().for_each(|&dim| out.int(DIMS, dim as i64));
    Ok(())
}

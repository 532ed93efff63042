//! Writes tensors: strings one by one, and everything else as raw data, inline or external.

use super::{metadata, remaining_notes};
use crate::ir::{Initializer, SparseInitializer};
use crate::proto::external::{LENGTH, LOCATION, OFFSET};
use crate::proto::generated::{sparse_tensor_proto, tensor_proto, tensor_proto_segment};
use crate::proto::{Encoded, Place, Segment};
use crate::{DataType, Result};

pub(super) fn dense(out: &mut Encoded, tensor: &Initializer) -> Result<()> {
    message(out, tensor, None)
}

pub(super) fn message(
    out: &mut Encoded,
    tensor: &Initializer,
    segment: Option<&Segment>,
) -> Result<()> {
    use tensor_proto::*;
    let (array, dtype) = (&tensor.array, tensor.array.dtype());
    let dims = segment.map_or(array.dims(), |segment| &segment.dims);
    dims.iter().for_each(|&dim| out.int(DIMS, dim as i64));
    out.int(DATA_TYPE, dtype.code().into());
    if let Some(Segment { range, .. }) = segment {
        out.message(SEGMENT, |out| {
            out.int(tensor_proto_segment::BEGIN, range.start as i64);
            out.int(tensor_proto_segment::END, range.end as i64);
            Ok(())
        })?;
    }
    if dtype == DataType::String {
        array.values::<String>()?.iter().for_each(|text| out.text(STRING_DATA, text));
    }
    out.text_unless_empty(NAME, &tensor.name);
    let place = if dtype == DataType::String { None } else { out.elements(RAW_DATA, array)? };
    out.text_unless_empty(DOC_STRING, &tensor.notes.doc);
    if let Some(Place { location, offset, length }) = place {
        let mut entries = vec![(LOCATION.into(), location), (OFFSET.into(), offset.to_string())];
        entries.extend(length.map(|length| (LENGTH.into(), length.to_string())));
        metadata(out, EXTERNAL_DATA, &entries)?;
        out.int(DATA_LOCATION, DATA_LOCATION_EXTERNAL);
    }
    remaining_notes(out, METADATA_PROPS, &tensor.notes)
}

pub(super) fn sparse(out: &mut Encoded, tensor: &SparseInitializer) -> Result<()> {
    use sparse_tensor_proto::*;
    out.inline(|out| {
        out.message(VALUES, |out| dense(out, &tensor.values))?;
        out.message(INDICES, |out| dense(out, &tensor.indices))
    })?;
    tensor.dims.iter().for_each(|&dim| out.int(DIMS, dim as i64));
    Ok(())
}

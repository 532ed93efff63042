//! The JSON of headers and indexes.

use nojson::{JsonParseError, RawJson, RawJsonValue};

use crate::{Name, Result, ensure, error};

/// Room for some 200,000 tensors. Parsing takes a multiple of this in memory.
pub(super) const MAX_JSON_BYTES: usize = 32 << 20;

pub(super) fn check_length(length: usize) -> Result<()> {
    ensure!(
        length <= MAX_JSON_BYTES,
        LimitExceeded,
        "{length} bytes of JSON are above the limit of {} MiB",
        MAX_JSON_BYTES >> 20
    );
    Ok(())
}

pub(super) fn parse(bytes: &[u8]) -> Result<RawJson<'_>> {
    check_length(bytes.len())?;
    let text =
        str::from_utf8(bytes).map_err(|cause| error!("bad JSON: {cause}").caused_by(cause))?;
    RawJson::parse(text).map_err(malformed)
}

pub(super) fn members<'t, 'r>(
    object: RawJsonValue<'t, 'r>,
) -> Result<Vec<(Name, RawJsonValue<'t, 'r>)>> {
    object.to_object().map_err(malformed)?.map(|(key, value)| Ok((text(key)?, value))).collect()
}

pub(super) fn member<'t, 'r>(
    object: RawJsonValue<'t, 'r>,
    key: &str,
) -> Result<RawJsonValue<'t, 'r>> {
    let value = object.to_member(key).map_err(malformed)?.optional();
    value.ok_or_else(|| error!("`{key}` is missing"))
}

pub(super) fn text(string: RawJsonValue<'_, '_>) -> Result<Name> {
    string.to_unquoted_string_str().map(Name::from).map_err(malformed)
}

pub(super) fn sizes(array: RawJsonValue<'_, '_>) -> Result<Vec<usize>> {
    array.try_into().map_err(malformed)
}

fn malformed(cause: JsonParseError) -> crate::Error {
    error!("bad JSON: {cause}").caused_by(cause)
}

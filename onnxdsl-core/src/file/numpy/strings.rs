//! NumPy's strings, which all have one width and are padded with zeros.

use std::io::Write;

use crate::{Result, ensure, error};

pub(super) fn from_utf8(padded: &[u8]) -> Result<String> {
    let text =
        str::from_utf8(padded).map_err(|_| error!("it holds bytes that are not UTF-8 text"))?;
    Ok(text.trim_end_matches('\0').into())
}

pub(super) fn from_code_points(padded: &[u8]) -> Result<String> {
    let points = padded.as_chunks().0;
    let length = points.iter().rposition(|&point| point != [0; 4]).map_or(0, |last| last + 1);
    let points = points[..length].iter().map(|&point| u32::from_le_bytes(point));
    points
        .map(|point| {
            char::from_u32(point).ok_or_else(|| error!("{point:#x} is not a Unicode character"))
        })
        .collect()
}

/// The code points that each string needs.
pub(super) fn width(strings: &[String]) -> Result<usize> {
    ensure!(
        !strings.iter().any(|text| text.ends_with('\0')),
        "NumPy cannot store a string that ends in a zero character"
    );
    Ok(strings.iter().map(|text| text.chars().count()).fold(1, usize::max))
}

pub(super) fn write_code_points(
    strings: &[String],
    width: usize,
    out: &mut dyn Write,
) -> Result<()> {
    let mut padded = Vec::new();
    for text in strings {
        padded.clear();
        padded.extend(text.chars().flat_map(|c| u32::from(c).to_le_bytes()));
        padded.resize(4 * width, 0);
        out.write_all(&padded)?;
    }
    Ok(())
}

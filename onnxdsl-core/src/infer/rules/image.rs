//! Image decoding.

use super::spatial::of_rank;
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::ImageDecoder, image_decoder)];

fn image_decoder(site: &mut Site<'_>) -> Result<()> {
    of_rank("the encoded stream", site.shape(0), 1)?;
    let channels = site.choice("pixel_format", &[("RGB", 3), ("BGR", 3), ("Grayscale", 1)])?;
    site.set_shape(0, [Dim::Unknown, Dim::Unknown, Dim::Fixed(channels)]);
    Ok(())
}

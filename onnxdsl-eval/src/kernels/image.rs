//! Image decoding, whose codecs sit behind the feature `image`.

use onnxdsl_core::Op;

use crate::call::Kernel;

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::ImageDecoder, DECODE)];

#[cfg(feature = "image")]
const DECODE: Kernel = codecs::image_decoder;

#[cfg(not(feature = "image"))]
const DECODE: Kernel =
    |_| onnxdsl_core::bail!(Unsupported, "it needs the cargo feature `image` of onnxdsl");

#[cfg(feature = "image")]
mod codecs {
    use std::io::Cursor;

    use image::error::{LimitError, LimitErrorKind};
    use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult, RgbImage};
    use onnxdsl_core::{Array, DataType, Result, bail};

    use crate::call::{Call, Outputs, one};

    /// A few bytes can claim any size, so larger images are refused before they are decoded.
    const MOST_PIXELS: u64 = 1 << 26;

    pub(super) fn image_decoder(call: &mut Call<'_>) -> Result<Outputs> {
        let format = call.string("pixel_format")?;
        let channels = if format == "Grayscale" { 1 } else { 3 };
        let image = match decode(&call.input(0)?.values()?) {
            Ok(Some(image)) => image,
            Err(ImageError::Limits(_)) => {
                bail!(LimitExceeded, "the image is too large; the limit is {MOST_PIXELS} pixels")
            }
            Err(ImageError::Unsupported(cause)) => {
                bail!(Unsupported, "the image cannot be decoded: {cause}")
            }
            // The standard asks for an empty result where the stream is no image, or is corrupt.
            Ok(None) | Err(_) => return one(Array::zeros(DataType::U8, &[0, 0, channels])?),
        };
        let dims = [image.height() as usize, image.width() as usize, channels];
        let samples = match format {
            "Grayscale" => image.pixels().map(|pixel| luma(pixel.0)).collect(),
            "BGR" => image.pixels().flat_map(|pixel| [pixel[2], pixel[1], pixel[0]]).collect(),
            _ => image.into_raw(),
        };
        one(Array::from_vec(&dims, samples)?)
    }

    /// `None` if the stream starts like no known format.
    fn decode(stream: &[u8]) -> ImageResult<Option<RgbImage>> {
        const JPEG_2000_STARTS: [&[u8]; 2] = [b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"];
        let decoder: Box<dyn ImageDecoder> =
            if JPEG_2000_STARTS.iter().any(|start| stream.starts_with(start)) {
                Box::new(hayro_jpeg2000::Image::new(stream, &Default::default())?)
            } else if let Ok(format) = image::guess_format(stream) {
                Box::new(ImageReader::with_format(Cursor::new(stream), format).into_decoder()?)
            } else {
                return Ok(None);
            };
        let (width, height) = decoder.dimensions();
        if u64::from(width) * u64::from(height) > MOST_PIXELS {
            return Err(ImageError::Limits(LimitError::from_kind(LimitErrorKind::DimensionError)));
        }
        Ok(Some(DynamicImage::from_decoder(decoder)?.into_rgb8()))
    }

    /// By the weights of ITU-R BT.601, which JPEG uses too.
    fn luma(pixel: [u8; 3]) -> u8 {
        let [red, green, blue] = pixel.map(u32::from);
        ((299 * red + 587 * green + 114 * blue + 500) / 1000) as u8
    }
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    fn case(format: &str, stream: &[u8], outcome: &str) -> String {
        let bytes = format!("{stream:?}").replace('[', "{").replace(']', "}");
        format!("ImageDecoder<pixel_format = {format}>(uint8[{}] {bytes}) {outcome}", stream.len())
    }

    #[test]
    #[cfg(feature = "image")]
    fn decodes_or_says_why_not() {
        let red_and_blue = b"P3 2 1 255 255 0 0 0 0 255 ";
        check(&[
            case("RGB", red_and_blue, "= uint8[1, 2, 3] {255, 0, 0, 0, 0, 255}"),
            case("BGR", red_and_blue, "= uint8[1, 2, 3] {0, 0, 255, 255, 0, 0}"),
            case("Grayscale", red_and_blue, "= uint8[1, 2, 1] {76, 29}"),
            case("RGB", b"P6 2 1 255 ", "= uint8[0, 0, 3] {}"),
            case("RGB", b"no image", "= uint8[0, 0, 3] {}"),
            case("RGB", b"P6 60000 60000 255 ", "! too large"),
            case("RGB", b"GIF89a", "! cannot be decoded"),
        ]);
    }

    #[test]
    #[cfg(not(feature = "image"))]
    fn the_missing_feature_is_named() {
        check(&[case("RGB", b"P1 1 1 0", "! feature `image`")]);
    }
}

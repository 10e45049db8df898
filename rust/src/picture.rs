//! The entries of `shim/picture.h`.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader, Limits};

use crate::common::{Result, Sink, Text, guard};

#[repr(C)]
pub struct Header {
    width: u32,
    height: u32,
    has_alpha: bool,
}

/// Reads no pixels. Damaged EXIF counts as none.
fn open(file: &[u8]) -> Result<(impl ImageDecoder, Orientation)> {
    let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(1 << 30);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let exif = decoder.exif_metadata().ok().flatten().unwrap_or_default();
    // Some programs keep JPEG's label in a WebP.
    let orientation = Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif));
    Ok((decoder, orientation.unwrap_or(Orientation::NoTransforms)))
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_picture_header(file: Text, header: &mut Header, error: Sink) -> bool {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    guard(error, || {
        let (decoder, orientation) = open(file.bytes())?;
        let (mut width, mut height) = decoder.dimensions();
        if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
            (width, height) = (height, width);
        }
        *header = Header { width, height, has_alpha: decoder.color_type().has_alpha() };
        Ok(())
    })
    .is_some()
}

#[unsafe(no_mangle)]
pub extern "C" fn shim_picture_decode(file: Text, with_alpha: bool, pixels: Sink, error: Sink) -> bool {
    guard(error, || {
        let (decoder, orientation) = open(file.bytes())?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        pixels.write(&if with_alpha {
            picture.into_rgba8().into_raw()
        } else {
            picture.into_rgb8().into_raw()
        });
        Ok(())
    })
    .is_some()
}

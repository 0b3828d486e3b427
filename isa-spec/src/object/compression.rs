//! The two methods that LLVM compresses bundles and debug sections with.

use std::io::Read;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Zlib,
    Zstd,
}

impl Method {
    /// At most `size` bytes. `None` if the data is damaged.
    pub fn expand(self, packed: &[u8], size: u64) -> Option<Vec<u8>> {
        match self {
            Method::Zlib => {
                miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, size as usize).ok()
            }
            Method::Zstd => {
                let (decoder, mut expanded) =
                    (ruzstd::decoding::StreamingDecoder::new(packed).ok()?, Vec::new());
                decoder.take(size).read_to_end(&mut expanded).ok().map(|_| expanded)
            }
        }
    }
}

//! Clang's offload bundles, plain and compressed, as "Clang Offload Bundler" describes them.

use std::borrow::Cow;

use super::compression::Method;
use super::{MAX_BYTES, ObjectError, Result, Wanted};
use crate::Target;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const MAX_ENTRIES: u64 = 1024;
const LONGEST_CHIP_NAME: usize = 60;

pub(super) fn is_bundle(bytes: &[u8]) -> bool {
    // The version after it has a zero byte, which no text does.
    bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC) && bytes.get(5) == Some(&0)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, size: u64) -> Result<&'a [u8]> {
        let split = usize::try_from(size).ok().and_then(|size| self.0.split_at_checked(size));
        let (taken, rest) = split.ok_or_else(|| ObjectError::damaged("its bundle ends too soon"))?;
        self.0 = rest;
        Ok(taken)
    }

    fn number(&mut self, size: u64) -> Result<u64> {
        Ok(self.take(size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

/// The code object of one chip.
struct Entry<'a> {
    /// With its features, such as `gfx90a:xnack-`.
    chip: String,
    bytes: &'a [u8],
}

impl Entry<'_> {
    fn target(&self) -> Option<&'static Target> {
        Target::find(self.chip.split(':').next()?)
    }

    fn mentions(&self, name: &str) -> bool {
        self.bytes.split(|&byte| byte == 0).any(|string| string.ends_with(name.as_bytes()))
    }
}

/// The entries for AMD GPUs, and the size of the bundle.
fn entries(bundle: &[u8]) -> Result<(Vec<Entry<'_>>, usize)> {
    let mut header =
        Reader(bundle.strip_prefix(MAGIC).ok_or_else(|| ObjectError::damaged("it holds no bundle"))?);
    let count = header.number(8)?;
    if count > MAX_ENTRIES {
        return Err(ObjectError::new(format!(
            "this bundle has more than the limit of {MAX_ENTRIES} entries"
        )));
    }
    let (mut entries, mut end) = (Vec::new(), 0);
    for _ in 0..count {
        let [offset, size, id_size] = [header.number(8)?, header.number(8)?, header.number(8)?];
        let id = String::from_utf8_lossy(header.take(id_size)?);
        let mut contents = Reader(bundle);
        let bytes = contents.take(offset).and_then(|_| contents.take(size))?;
        end = end.max(bundle.len() - contents.0.len());
        if let Some(start) = id.find("gfx").filter(|_| id.contains("amdgcn")) {
            entries.push(Entry { chip: id[start..].chars().take(LONGEST_CHIP_NAME).collect(), bytes });
        }
    }
    Ok((entries, end.max(bundle.len() - header.0.len())))
}

/// The plain bundle, and the size of the compressed one. `room` is what it may expand to.
fn expand(bytes: &[u8], room: usize) -> Result<(Vec<u8>, usize)> {
    let mut header = Reader(&bytes[COMPRESSED_MAGIC.len()..]);
    let (version, method) = (header.number(2)?, header.number(2)?);
    let (total, size) = match version {
        1 => (bytes.len() as u64, header.number(4)?),
        2 => (header.number(4)?, header.number(4)?),
        3 => (header.number(8)?, header.number(8)?),
        _ => {
            return Err(ObjectError::unsupported(format!(
                "compressed bundles of version {version} are not supported"
            )));
        }
    };
    let _hash = header.take(8)?;
    let header_size = bytes.len() - header.0.len();
    let packed = header.take(total.saturating_sub(header_size as u64))?;
    if size > room as u64 {
        return Err(ObjectError::too_large("the expanded bundle"));
    }
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => return Err(ObjectError::unsupported(format!("compression method {method} is not supported"))),
    };
    let expanded = method
        .expand(packed, size)
        .ok_or_else(|| ObjectError::damaged("its bundle cannot be decompressed"))?;
    Ok((expanded, header_size + packed.len()))
}

/// The first code object that suits, and a note if others do. A linked program has a bundle for each source file.
pub(super) fn choose(mut bundles: &[u8], wanted: Wanted) -> Result<(Vec<u8>, Option<String>)> {
    let mut search = Search { wanted, chips: Vec::new(), best: None, equals: 0 };
    let mut room = MAX_BYTES;
    while is_bundle(bundles) {
        let (bundle, packed_size) = match bundles.starts_with(MAGIC) {
            true => (Cow::Borrowed(bundles), None),
            false => expand(bundles, room).map(|(plain, size)| (Cow::Owned(plain), Some(size)))?,
        };
        let (entries, size) = entries(&bundle)?;
        if entries.iter().map(|entry| entry.bytes.len()).sum::<usize>() > size {
            return Err(ObjectError::damaged("the entries of its bundle overlap"));
        }
        entries.into_iter().for_each(|entry| search.consider(entry));
        room -= packed_size.map_or(0, |_| bundle.len());
        bundles = &bundles[packed_size.unwrap_or(size)..];
        bundles = &bundles[bundles.iter().take_while(|&&byte| byte == 0).count()..];
    }
    search.finish()
}

struct Search<'a> {
    wanted: Wanted<'a>,
    chips: Vec<String>,
    /// Whether it has the function, its chip, and its bytes.
    best: Option<(bool, String, Vec<u8>)>,
    /// How many suit as well as the best.
    equals: usize,
}

impl Search<'_> {
    fn consider(&mut self, entry: Entry) {
        if !self.chips.contains(&entry.chip) && self.chips.len() < 40 {
            self.chips.push(entry.chip.clone());
        }
        if !entry.target().is_some_and(|target| self.wanted.target.is_none_or(|wanted| wanted == target)) {
            return;
        }
        let has_function = self.wanted.function.is_some_and(|name| entry.mentions(name));
        match &self.best {
            Some((had, ..)) if *had >= has_function => self.equals += usize::from(*had == has_function),
            _ => (self.best, self.equals) = (Some((has_function, entry.chip, entry.bytes.to_vec())), 1),
        }
    }

    fn finish(self) -> Result<(Vec<u8>, Option<String>)> {
        let chips = self.chips.join(", ");
        match (self.best, self.wanted.target) {
            (Some((_, chip, bytes)), _) => {
                let choice = format!(
                    "took the first of {} code objects, for {chip}; the file has {chips}",
                    self.equals
                );
                Ok((bytes, (self.equals > 1).then_some(choice)))
            }
            _ if chips.is_empty() => Err(ObjectError::new("this bundle has no code for an AMD GPU")),
            (_, Some(target)) => {
                Err(ObjectError::new(format!("this bundle has code for {chips}, not {}", target.name)))
            }
            _ => Err(ObjectError::unsupported(format!(
                "this bundle is for {chips}, and only gfx6 to gfx9 are supported"
            ))),
        }
    }
}

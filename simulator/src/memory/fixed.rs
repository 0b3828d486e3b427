//! Memory at an address that the launch does not choose: the program's sections and the runtime's objects.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use isa_spec::Section;

use super::region::Region;

#[derive(Debug)]
pub struct Fixed {
    pub name: String,
    pub addresses: Range<u64>,
    pub writable: bool,
    /// A section is copied when it is first used. A large file has many functions, and few read its code.
    region: OnceLock<Region>,
    first_bytes: Arc<Vec<u8>>,
}

impl Fixed {
    pub fn object((region, name): (Region, String)) -> Fixed {
        let (addresses, writable) = (region.base..region.end(), region.writable);
        Fixed { name, addresses, writable, region: region.into(), first_bytes: Arc::default() }
    }

    pub fn section(section: &Section) -> Fixed {
        Fixed {
            name: format!("section `{}`", section.name),
            addresses: section.address..section.address + section.size,
            writable: section.writable,
            region: OnceLock::new(),
            first_bytes: section.bytes.clone(),
        }
    }

    #[inline(always)]
    pub fn region(&self) -> &Region {
        self.region.get_or_init(|| {
            let mut bytes = vec![0; (self.addresses.end - self.addresses.start) as usize];
            bytes[..self.first_bytes.len()].copy_from_slice(&self.first_bytes);
            Region::new(self.addresses.start, bytes, self.writable)
        })
    }
}

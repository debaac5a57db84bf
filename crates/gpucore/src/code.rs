//! The runtime's list of code objects, which has the form of the dynamic linker's `r_debug`.

use std::collections::HashSet;

use gpu::{CodeObject, CodeObjectId, CodeSource};

use crate::CoreDevice;

/// The offsets in an `r_debug` and in a `link_map`.
const FIRST_LINK: u64 = 8;
const BIAS: u64 = 0;
const NAME: u64 = 8;
const NEXT: u64 = 24;

/// The versions of the trap handler's conventions that `kfd` follows.
const VERSIONS: std::ops::RangeInclusive<u32> = 8..=10;
const MOST_CODE_OBJECTS: usize = 1 << 14;
/// The longest path with every byte percent-encoded, and a range.
const LONGEST_URI: usize = 3 * 4096 + 128;

impl CoreDevice {
    pub(crate) fn read_code_objects(&mut self, r_debug: u64) {
        if self.follow_links(r_debug).is_none() {
            self.report_damage(
                "The core's list of GPU code objects is cut off or damaged, so some kernels have \
                 no symbols."
                    .into(),
            );
        }
    }

    fn follow_links(&mut self, r_debug: u64) -> Option<()> {
        let version = u32::from_le_bytes(self.memory.bytes(r_debug)?);
        if !VERSIONS.contains(&version) {
            self.warn(format!(
                "The core's GPU runtime has debugging interface {version}, and {} to {} are known. \
                 The places of its waves may be wrong.",
                VERSIONS.start(),
                VERSIONS.end()
            ));
        }
        let (mut link, mut seen) = (self.memory.word(r_debug, FIRST_LINK)?, HashSet::new());
        let mut is_whole = true;
        while link != 0 {
            if !seen.insert(link) || seen.len() > MOST_CODE_OBJECTS {
                return None;
            }
            let object = self.code_object(link);
            is_whole &= object.is_some();
            self.code_objects.extend(object);
            link = self.memory.word(link, NEXT)?;
        }
        is_whole.then_some(())
    }

    fn code_object(&self, link: u64) -> Option<CodeObject> {
        let mut uri = [0; LONGEST_URI];
        let size = self.memory.read_some(self.memory.word(link, NAME)?, &mut uri);
        let end = uri[..size].iter().position(|&byte| byte == 0)?;
        Some(CodeObject {
            id: CodeObjectId(self.code_objects.len() as u64 + 1),
            load_bias: self.memory.word(link, BIAS)?,
            source: CodeSource::from_uri(&uri[..end])?,
        })
    }
}

//! The note "AMDGPU" of a core file: what the driver would have told a debugger.
//!
//! After its own version come the driver's, the size of the runtime's entry, the number and the
//! size of the GPUs' entries and of the queues', and then all those entries.

use crate::abi::{DeviceEntry, QueueEntry, RuntimeInfo, Structure, Version};

const FORMAT: u64 = 1;
const HEADER_SIZE: usize = 40;

/// The note's body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CoreNote {
    /// That of the driver's interface.
    pub version: Version,
    /// What the runtime told the driver.
    pub runtime: RuntimeInfo,
    /// The GPUs.
    pub devices: Vec<DeviceEntry>,
    /// The queues, which lead to the waves.
    pub queues: Vec<QueueEntry>,
}

/// Takes `count` entries of `size` bytes from the start of `rest`. Newer drivers have longer ones.
fn entries<S: Structure>(rest: &mut &[u8], count: u32, size: u64) -> Option<Vec<S>> {
    if count == 0 {
        return Some(Vec::new());
    }
    let size = usize::try_from(size).ok().filter(|it| *it >= size_of::<S>() && it % 8 == 0)?;
    let all = rest.split_off(..size.checked_mul(count as usize)?)?;
    Some(all.chunks(size).map(S::read).collect())
}

impl CoreNote {
    /// Reads a note that is not trusted. The error says what is wrong with it.
    pub fn parse(note: &[u8]) -> Result<Self, String> {
        let (header, mut rest) = note.split_at_checked(HEADER_SIZE).ok_or("it is cut short")?;
        let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]);
        let long = |index: usize| u64::from_le_bytes(header.as_chunks().0[index]);
        let (format, version) = (long(0), Version::read(&header[8..]));
        if format != FORMAT || version.major_version != 1 {
            let Version { major_version: major, minor_version: minor } = version;
            return Err(format!(
                "it has format {format} from driver {major}.{minor}, and only format {FORMAT} \
                 from 1.x is known"
            ));
        }
        let mut parse = || {
            let runtime = entries(&mut rest, 1, long(2))?.pop()?;
            let devices = entries(&mut rest, word(6), word(7).into())?;
            let queues = entries(&mut rest, word(8), word(9).into())?;
            rest.is_empty().then_some(Self { version, runtime, devices, queues })
        };
        parse().ok_or_else(|| "its lists of GPUs and queues do not match its size".into())
    }

    /// The note as it is stored.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = FORMAT.to_le_bytes().to_vec();
        bytes.extend(self.version.bytes());
        bytes.extend((size_of::<RuntimeInfo>() as u64).to_le_bytes());
        let lists = [
            [self.devices.len(), size_of::<DeviceEntry>()],
            [self.queues.len(), size_of::<QueueEntry>()],
        ];
        bytes.extend(lists.as_flattened().iter().flat_map(|&it| (it as u32).to_le_bytes()));
        bytes.extend(self.runtime.bytes());
        bytes.extend(self.devices.iter().flat_map(Structure::bytes));
        bytes.extend(self.queues.iter().flat_map(Structure::bytes));
        bytes
    }
}

//! The layout of a queue's context-save area.
//!
//! After its header comes memory for the debugger's own instructions, then the control stack, then
//! the waves. The control stack has two words that mean nothing here, and then for each workgroup
//! a word of sizes and a word for each wave. The first wave's record is the highest. From low to
//! high, a record holds vector, accumulator and scalar registers, 16 hardware registers, 16 trap
//! registers, the LDS if the wave is its group's first, and padding.

use std::ops::Range;

use crate::abi::{AreaHeader, Structure};
use crate::{Family, LANES, SavedWave, ScratchSlot};

const PADDING: usize = 64;
const VECTOR_SIZE: usize = 4 * LANES;
const LDS_BLOCK: usize = 512;
/// FLAT_SCRATCH, XNACK_MASK and VCC take the place of the last six scalar registers.
const ALIASES: usize = 6;
const MOST_SGPRS: usize = 102;
const MOST_VGPRS: usize = 256;

const IS_SIZES: u32 = 1 << 31;
const IS_EVENT: u32 = 1 << 30;
const IS_FIRST: u32 = 1 << 17;
const IS_LAST: u32 = 1 << 16;
const HAS_SCRATCH: u32 = 1 << 15;

/// The live waves of a workgroup, and its shared memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SavedGroup {
    /// Its waves, which all have the same numbers of registers.
    pub waves: Vec<SavedWave>,
    /// Up to 64 KiB. Saving rounds its size up.
    pub lds: Vec<u8>,
    /// Whether it has shared memory that the area ends too soon for.
    pub is_lds_cut: bool,
}

/// A context-save area that was just written.
pub struct Area {
    /// All of it, from its header on.
    pub bytes: Vec<u8>,
    /// Where each wave is, in the order that they were given.
    pub records: Vec<Record>,
}

impl Area {
    /// Where the debugger's memory starts.
    pub const DEBUGGER_OFFSET: usize = 64;
}

/// What [`read_area`] found.
#[derive(Debug, Default)]
pub struct AreaContents {
    /// The workgroups with the waves that could be read. LDS that is cut off is empty.
    pub groups: Vec<SavedGroup>,
    /// How many more waves the control stack lists.
    pub missing_waves: usize,
}

/// How many registers of each kind a workgroup's waves have room for, and the bytes of its LDS.
#[derive(Clone, Copy, Debug, Default)]
struct Sizes {
    vgprs: usize,
    agprs: usize,
    sgprs: usize,
    lds: usize,
}

impl Sizes {
    /// The word for the smallest sizes that hold `wave` and `lds` bytes.
    fn word(family: Family, wave: &SavedWave, lds: usize) -> u32 {
        let blocks = |count: usize, block| count.max(1).div_ceil(block) - 1;
        let (vgprs, agprs) = (wave.vgprs.len().min(MOST_VGPRS), wave.agprs.len().min(MOST_VGPRS));
        let vectors = match family {
            Family::Vega | Family::Gfx908 => blocks(vgprs.max(agprs), 4),
            _ => blocks(4 * (blocks(vgprs, 4) + 1) + agprs, 8) | blocks(vgprs, 4) << 24,
        };
        let scalars = (wave.sgprs.len().min(MOST_SGPRS) + ALIASES).div_ceil(16);
        IS_SIZES | (vectors | scalars << 6 | lds.div_ceil(LDS_BLOCK).min(128) << 9) as u32
    }

    fn of(family: Family, word: u32) -> Self {
        let field = |lowest: u32, bits: u32| (word >> lowest) as usize % (1 << bits);
        let blocks = field(0, 6) + 1;
        let (vgprs, agprs, lds) = match family {
            Family::Vega => (4 * blocks, 0, field(9, 9)),
            Family::Gfx908 => (4 * blocks, 4 * blocks, field(9, 9)),
            _ => {
                let vgprs = 4 * (field(24, 6) + 1);
                (vgprs, (8 * blocks).saturating_sub(vgprs), field(9, 8))
            }
        };
        Self { vgprs, agprs, sgprs: 16 * field(6, 3), lds: lds * LDS_BLOCK }
    }

    /// How many words of a record come before its scalar registers, and before its hardware's.
    fn offsets(self) -> (usize, usize) {
        let vectors = (self.vgprs + self.agprs) * LANES;
        (vectors, vectors + self.sgprs)
    }

    /// How many scalar registers come before the aliases.
    fn plain_sgprs(self) -> usize {
        self.sgprs.saturating_sub(ALIASES).min(MOST_SGPRS)
    }

    fn of_registers(self) -> usize {
        (self.vgprs + self.agprs) * VECTOR_SIZE + 4 * (self.sgprs + 32)
    }
}

/// Where one wave is in an area.
#[derive(Clone, Debug)]
pub struct Record {
    /// The offsets of its registers.
    pub registers: Range<usize>,
    /// The offsets of its workgroup's LDS, if it is the group's first wave.
    pub lds: Option<Range<usize>>,
    sizes: Sizes,
    scratch: Option<ScratchSlot>,
}

impl Record {
    /// The wave, unless `area` ends too soon.
    pub fn wave(&self, area: &[u8]) -> Option<SavedWave> {
        let (words, _) = area.get(self.registers.clone())?.as_chunks::<4>();
        let (scalars, hardware) = self.sizes.offsets();
        let (vgprs, agprs) = words[..scalars].as_chunks::<LANES>().0.split_at(self.sizes.vgprs);
        let rows = |rows: &[[[u8; 4]; LANES]]| {
            rows.iter().map(|row| row.map(u32::from_le_bytes)).collect()
        };
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let pair = |index: usize| u64::from(word(index)) | u64::from(word(index + 1)) << 32;
        let aliases = scalars + self.sizes.plain_sgprs();
        Some(SavedWave {
            vgprs: rows(vgprs),
            agprs: rows(agprs),
            sgprs: (scalars..aliases).map(word).collect(),
            flat_scratch: pair(aliases),
            vcc: pair(aliases + 4),
            m0: word(hardware),
            pc: pair(hardware + 1),
            exec: pair(hardware + 3),
            status: word(hardware + 5),
            trap_status: word(hardware + 6),
            xnack_mask: pair(hardware + 7),
            mode: word(hardware + 9),
            ttmps: std::array::from_fn(|index| word(hardware + 16 + index)),
            scratch: self.scratch,
        })
    }

    fn write(&self, wave: &SavedWave, area: &mut [u8]) {
        let (words, _) = area[self.registers.clone()].as_chunks_mut::<4>();
        let mut put = |range: Range<usize>, values: &[u32]| {
            words[range].iter_mut().zip(values).for_each(|(to, from)| *to = from.to_le_bytes());
        };
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let (scalars, hardware) = self.sizes.offsets();
        let (accumulators, aliases) =
            (self.sizes.vgprs * LANES, scalars + self.sizes.plain_sgprs());
        put(0..accumulators, wave.vgprs.as_flattened());
        put(accumulators..scalars, wave.agprs.as_flattened());
        put(scalars..aliases, &wave.sgprs);
        put(aliases..hardware, [wave.flat_scratch, 0, wave.vcc].map(halves).as_flattened());
        put(hardware..hardware + 1, &[wave.m0]);
        put(hardware + 1..hardware + 5, [wave.pc, wave.exec].map(halves).as_flattened());
        let [low, high] = halves(wave.xnack_mask);
        put(hardware + 5..hardware + 10, &[wave.status, wave.trap_status, low, high, wave.mode]);
        put(hardware + 16..hardware + 32, &wave.ttmps);
    }
}

/// Each wave's word of a control stack, with the sizes that hold for it.
fn waves_in(family: Family, stack: &[u32]) -> impl Iterator<Item = (u32, Sizes)> {
    let mut sizes = Sizes::default();
    stack.iter().skip(2).filter(|&word| word & IS_EVENT == 0).filter_map(move |&word| {
        if word & IS_SIZES != 0 {
            sizes = Sizes::of(family, word);
        }
        (word & IS_SIZES == 0).then_some((word, sizes))
    })
}

fn record_size((word, sizes): (u32, Sizes)) -> usize {
    sizes.of_registers() + if word & IS_FIRST != 0 { sizes.lds } else { 0 } + PADDING
}

/// The records of a control stack whose waves end at `end`, unless they do not fit below it.
fn records(family: Family, stack: &[u32], mut end: usize) -> Option<Vec<Record>> {
    let (shift, mask) = family.engine_field();
    let record = |(word, sizes): (u32, Sizes)| {
        end = end.checked_sub(record_size((word, sizes)))?;
        let registers = end..end + sizes.of_registers();
        let lds = (word & IS_FIRST != 0).then_some(registers.end..registers.end + sizes.lds);
        let slot =
            ScratchSlot { engine: word >> shift & mask, number: word % ScratchSlot::PER_ENGINE };
        Some(Record { registers, lds, sizes, scratch: (word & HAS_SCRATCH != 0).then_some(slot) })
    };
    waves_in(family, stack).map(record).collect()
}

/// Saves `groups`, with `debugger_size` bytes of zeros for the debugger. All must fit in 4 GiB.
pub fn write_area(family: Family, groups: &[SavedGroup], debugger_size: usize) -> Area {
    let (shift, mask) = family.engine_field();
    let mut stack = vec![0; 2];
    for SavedGroup { waves, lds, .. } in groups {
        stack.extend(waves.first().map(|first| Sizes::word(family, first, lds.len())));
        for (index, wave) in waves.iter().enumerate() {
            let scratch = wave.scratch.map_or(0, |ScratchSlot { engine, number }| {
                HAS_SCRATCH | (engine & mask) << shift | (number % ScratchSlot::PER_ENGINE)
            });
            let first = if index == 0 { IS_FIRST } else { 0 };
            stack.push(scratch | first | if index + 1 == waves.len() { IS_LAST } else { 0 });
        }
    }
    let stack_size = size_of_val(&stack[..]);
    let start = (Area::DEBUGGER_OFFSET + debugger_size + stack_size).next_multiple_of(VECTOR_SIZE);
    let end = start + waves_in(family, &stack).map(record_size).sum::<usize>();
    let header = AreaHeader {
        control_stack_offset: (start - stack_size) as u32,
        control_stack_size: stack_size as u32,
        wave_state_offset: end as u32,
        wave_state_size: (end - start) as u32,
        debug_offset: Area::DEBUGGER_OFFSET as u32,
        debug_size: debugger_size as u32,
    };
    let mut bytes = vec![0; end];
    bytes[..size_of::<AreaHeader>()].copy_from_slice(&header.bytes());
    let stack_bytes: Vec<u8> = stack.iter().flat_map(|word| word.to_le_bytes()).collect();
    bytes[start - stack_size..start].copy_from_slice(&stack_bytes);

    let records = records(family, &stack, end).expect("the end was made from their sizes");
    let waves = groups.iter().flat_map(|group| group.waves.iter().map(|wave| (wave, &group.lds)));
    for (record, (wave, lds)) in records.iter().zip(waves) {
        record.write(wave, &mut bytes);
        let room = &mut bytes[record.lds.clone().unwrap_or_default()];
        let size = room.len().min(lds.len());
        room[..size].copy_from_slice(&lds[..size]);
    }
    Area { bytes, records }
}

/// The waves in `area`, which is not trusted and may be cut short. The error says what is wrong.
pub fn read_area(family: Family, area: &[u8]) -> Result<AreaContents, &'static str> {
    const CUT: &str = "its list of waves is cut short";
    let header = AreaHeader::read(area.get(..size_of::<AreaHeader>()).ok_or(CUT)?);
    if header.control_stack_size == 0 {
        return Ok(AreaContents::default());
    }
    let stack_start = header.control_stack_offset as usize;
    let stack_end = stack_start + header.control_stack_size as usize;
    let (words, _) = area.get(stack_start..stack_end).ok_or(CUT)?.as_chunks();
    let stack: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
    let end = header.wave_state_offset as usize;
    let fills_the_rest = |records: &Vec<Record>| {
        records.last().map_or(end, |last| last.registers.start) == stack_end
    };
    let records = records(family, &stack, end).filter(fills_the_rest);

    let mut contents = AreaContents::default();
    for record in records.ok_or("its list of waves does not match their saved state")? {
        if let Some(lds) = record.lds.clone() {
            let is_lds_cut = !lds.is_empty() && lds.end > area.len();
            let lds = area.get(lds).unwrap_or_default().to_vec();
            contents.groups.push(SavedGroup { waves: Vec::new(), lds, is_lds_cut });
        }
        let group = contents.groups.last_mut().ok_or("its first wave starts no workgroup")?;
        match record.wave(area) {
            Some(wave) => group.waves.push(wave),
            None => contents.missing_waves += 1,
        }
    }
    contents.groups.retain(|group| !group.waves.is_empty());
    Ok(contents)
}

#[cfg(test)]
mod tests {
    use gpu::StopReasons;

    use super::*;
    use crate::WaveOrigin;

    const FAMILIES: [Family; 4] = [Family::Vega, Family::Gfx908, Family::Gfx90a, Family::Gfx940];

    /// Its numbers of registers need no rounding, and no two hold the same.
    fn group(family: Family, number: u32) -> SavedGroup {
        let wave = |index: u32| {
            let mut values = (number * 8 + index) << 20..;
            let mut next = || values.next().unwrap();
            let mut rows = |count| Vec::from_iter((0..count).map(|_| [(); LANES].map(|()| next())));
            let (vgprs, agprs) = (rows(8), rows(if family == Family::Vega { 0 } else { 8 }));
            let [pc, exec, vcc, flat_scratch, xnack_mask] =
                [(); 5].map(|()| u64::from(next()) << 16);
            let [m0, status, trap_status, mode] = [(); 4].map(|()| next());
            SavedWave {
                sgprs: (0..[26, 102][number as usize]).map(|_| next()).collect(),
                ttmps: [(); 16].map(|()| next()),
                scratch: (index > 0).then_some(ScratchSlot { engine: 3, number: 509 + index }),
                vgprs,
                agprs,
                pc,
                exec,
                vcc,
                flat_scratch,
                xnack_mask,
                m0,
                status,
                trap_status,
                mode,
            }
        };
        let lds = vec![7; 1024 << (6 * number)];
        SavedGroup { waves: (0..3).map(wave).collect(), lds, is_lds_cut: false }
    }

    #[test]
    fn reads_what_was_written() {
        for family in FAMILIES {
            let groups = [group(family, 0), group(family, 1)];
            let read = read_area(family, &write_area(family, &groups, 96).bytes).unwrap();
            assert!(read.groups == groups && read.missing_waves == 0, "{family:?}");
        }
    }

    #[test]
    fn a_cut_area_gives_the_waves_that_are_whole() {
        let groups = [group(Family::Vega, 0), group(Family::Vega, 1)];
        let Area { bytes, records } = write_area(Family::Vega, &groups, 0);
        let read = read_area(Family::Vega, &bytes[..records[1].registers.end - 1]).unwrap();
        assert_eq!((read.missing_waves, &read.groups[0].waves[..]), (2, &groups[0].waves[2..]));
        assert!(
            read.groups[0].lds.is_empty()
                && read.groups[0].is_lds_cut
                && read.groups[1] == groups[1]
        );
        assert!(read_area(Family::Vega, &bytes[..100]).is_err());
    }

    #[test]
    fn no_damaged_header_or_control_word_gives_more_waves() {
        let family = Family::Gfx90a;
        let Area { mut bytes, records } = write_area(family, &[group(family, 0)], 0);
        for bit in 0..8 * records[2].registers.start {
            bytes[bit / 8] ^= 1 << (bit % 8);
            let read = read_area(family, &bytes).unwrap_or_default();
            assert!(read.groups.iter().flat_map(|group| &group.waves).count() <= 3);
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }

    #[test]
    fn a_stopped_wave_keeps_its_origin_its_pc_and_its_reasons() {
        let origin = WaveOrigin { packet: 0x1ff_fffe, workgroup: [1, 2, 3], number: 15 };
        let reasons =
            StopReasons { memory_violation: true, assert_trap: true, ..Default::default() };
        for family in FAMILIES {
            let mut wave = SavedWave { pc: 0xfedc_ba98_7654, ..SavedWave::default() };
            wave.set_origin(family, origin);
            assert_eq!(wave.stop_reasons(family), None);
            wave.enter_trap_handler(family, reasons);
            assert_eq!(
                (wave.origin(family), wave.stop_reasons(family)),
                (Some(origin), Some(reasons))
            );
            assert_eq!(wave.program_counter(family), 0xfedc_ba98_7654);
        }
    }
}

//! Finds and parses the entries of `.eh_frame` and `.debug_frame`.
//!
//! gimli does not give out an entry's instructions, and refuses AMD's, so this is done here.

use std::sync::OnceLock;

use gimli::Reader as _;

use super::rules::Rules;
use crate::tables::RangeMap;
use crate::{Error, FileAddress, Module, Reader, Result, dw, reader};

/// The offsets of a module's frame descriptions, by address.
#[derive(Default)]
pub(crate) struct CallFrameIndex {
    eh_frame: OnceLock<RangeMap<usize>>,
    debug_frame: OnceLock<RangeMap<usize>>,
}

/// A common information entry.
#[derive(Clone, Copy)]
pub(super) struct Common<'a> {
    pub code_factor: u64,
    pub data_factor: i64,
    pub return_column: u16,
    pub is_signal: bool,
    pub instructions: Reader<'a>,
    pointer_encoding: dw::DwEhPe,
    has_augmentation_data: bool,
    section: Section<'a>,
}

/// A frame description entry.
pub(super) struct Description<'a> {
    pub common: Common<'a>,
    pub range: std::ops::Range<FileAddress>,
    pub instructions: Reader<'a>,
}

#[derive(Clone, Copy)]
struct Section<'a> {
    data: Reader<'a>,
    /// The address of `.eh_frame`; `None` for `.debug_frame`.
    address: Option<FileAddress>,
}

impl<'a> Section<'a> {
    /// The entry at `offset`: the offset of its common entry if it has one, and the rest of it.
    fn entry(self, offset: usize) -> Result<(Option<usize>, Reader<'a>)> {
        let mut rest = self.data;
        rest.skip(offset)?;
        let (length, format) = rest.read_initial_length()?;
        let mut body = rest.split(length)?;
        let here = body.offset_from(self.data);
        let common = match self.address {
            Some(_) => Some(body.read_u32()? as usize)
                .filter(|&id| id != 0)
                .map(|id| here.wrapping_sub(id)),
            None => Some(body.read_offset(format)?).filter(|&id| id as u32 != u32::MAX),
        };
        Ok((common, body))
    }

    fn common(self, offset: usize) -> Result<Common<'a>> {
        let (_, mut body) = self.entry(offset)?;
        let version = body.read_u8()?;
        let augmentation = body.read_null_terminated_slice()?;
        body.skip(if version >= 4 { 2 } else { 0 })?;
        let mut common = Common {
            code_factor: body.read_uleb128()?,
            data_factor: body.read_sleb128()?,
            return_column: if version == 1 {
                body.read_u8()?.into()
            } else {
                body.read_uleb128_u16()?
            },
            is_signal: false,
            instructions: body,
            pointer_encoding: dw::DW_EH_PE_absptr,
            has_augmentation_data: augmentation.first() == Some(&b'z'),
            section: self,
        };
        if common.has_augmentation_data {
            let mut data = counted(&mut common.instructions)?;
            for letter in &augmentation[1..] {
                match letter {
                    b'R' => common.pointer_encoding = dw::DwEhPe(data.read_u8()?),
                    b'S' => common.is_signal = true,
                    b'L' => data.skip(1)?,
                    b'P' => drop(number(dw::DwEhPe(data.read_u8()?), &mut data)?),
                    _ => break,
                }
            }
        }
        Ok(common)
    }

    fn description(self, common: usize, mut body: Reader<'a>) -> Result<Description<'a>> {
        let common = self.common(common)?;
        let start = common.address(&mut body)?;
        let range = start..start + number(common.pointer_encoding, &mut body)?;
        if common.has_augmentation_data {
            counted(&mut body)?;
        }
        Ok(Description { common, range, instructions: body })
    }

    fn index(self) -> RangeMap<usize> {
        let (mut ranges, mut offset) = (Vec::new(), 0);
        while let Ok((common, body)) = self.entry(offset) {
            let description = common.and_then(|common| self.description(common, body).ok());
            // A description at address 0 is of code that the linker discarded.
            ranges.extend(description.filter(|d| d.range.start.0 != 0).map(|d| (d.range, offset)));
            offset = body.offset_from(self.data) + body.len();
        }
        ranges.into_iter().collect()
    }

    fn find(
        self,
        index: &OnceLock<RangeMap<usize>>,
        address: FileAddress,
    ) -> Option<Description<'a>> {
        let (common, body) = self.entry(*index.get_or_init(|| self.index()).get(address)?).ok()?;
        self.description(common?, body).ok()
    }
}

impl Common<'_> {
    /// Reads an address of code from `data`, which is a part of the section.
    pub fn address(&self, data: &mut Reader) -> Result<FileAddress> {
        let base = match (self.pointer_encoding.application(), self.section.address) {
            (dw::DW_EH_PE_pcrel, Some(address)) => {
                address + data.offset_from(self.section.data) as u64
            }
            _ => FileAddress(0),
        };
        Ok(base + number(self.pointer_encoding, data)?)
    }
}

/// A block that starts with its length.
pub(crate) fn counted<'a>(data: &mut Reader<'a>) -> Result<Reader<'a>> {
    let length = data.read_uleb128()? as usize;
    Ok(data.split(length)?)
}

fn number(encoding: dw::DwEhPe, data: &mut Reader) -> Result<u64> {
    Ok(match encoding.format() {
        dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => data.read_u64()?,
        dw::DW_EH_PE_udata4 => data.read_u32()?.into(),
        dw::DW_EH_PE_sdata4 => data.read_i32()? as u64,
        dw::DW_EH_PE_udata2 => data.read_u16()?.into(),
        dw::DW_EH_PE_sdata2 => data.read_i16()? as u64,
        dw::DW_EH_PE_uleb128 => data.read_uleb128()?,
        dw::DW_EH_PE_sleb128 => data.read_sleb128()? as u64,
        _ => return Err(Error::dwarf("a pointer's encoding is not known")),
    })
}

impl Module {
    /// How to find the caller from `address`, if the compiler said.
    pub(super) fn rules_at(&self, address: FileAddress) -> Option<Rules> {
        let index = self.call_frames();
        let eh_frame = self.elf().section(".eh_frame").and_then(|section| {
            let data = reader(self.elf().data(section));
            Section { data, address: Some(section.range.start) }.find(&index.eh_frame, address)
        });
        let description = eh_frame.or_else(|| {
            let data = reader(self.debug_elf().data_named(".debug_frame"));
            Section { data, address: None }.find(&index.debug_frame, address)
        })?;
        Rules::at(&description, address).ok()
    }
}

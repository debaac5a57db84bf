//! An instruction set, as the library describes it.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr;
use std::sync::Arc;

use gpu::{AddressSpace, Architecture, Error, Instruction, Register, RegisterId, Result, WaveId};

use crate::api::{self, Handle};
use crate::session::{Session, no_register, take, take_text};

pub struct InstructionSet {
    session: Arc<Session>,
    handle: Handle,
    name: String,
    breakpoint: Vec<u8>,
    alignment: u64,
    registers: HashMap<Handle, Register>,
    /// The library's registers of each name: one for each width of wave, and aliases.
    namesakes: HashMap<RegisterId, Vec<Handle>>,
    by_dwarf_number: HashMap<u64, RegisterId>,
}

/// A register's id stands for its name, so it is good for a wave of any width on any GPU.
pub fn id_of(name: &str) -> RegisterId {
    RegisterId(BuildHasherDefault::<DefaultHasher>::new().hash_one(name))
}

impl InstructionSet {
    pub fn of_machine(session: Arc<Session>, elf_machine: u32) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: it only writes the handle.
        match unsafe { (session.api.get_architecture)(elf_machine, &mut handle) } {
            api::STATUS_SUCCESS => Self::new(session, handle),
            _ => Err(Error::NotSupported),
        }
    }

    pub fn new(session: Arc<Session>, handle: Handle) -> Result<Self> {
        let (query, of_register) =
            (session.api.architecture_get_info, session.api.register_get_info);
        let size =
            session.get(query, handle, api::ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_SIZE)?;
        let bytes = session.get(query, handle, api::ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION)?;
        // SAFETY: the instruction was allocated for us, and the other two are a string and a list.
        let (breakpoint, triple, handles) = unsafe {
            let list = session.api.architecture_register_list;
            (
                take::<u8>(bytes, size),
                session.text(query, handle, api::ARCHITECTURE_INFO_NAME)?,
                session.list(|count, handles| list(handle, count, handles))?,
            )
        };
        let triple = triple.to_string_lossy();
        let mut set = Self {
            handle,
            name: triple.rsplit_once("--").map_or(&*triple, |(_, name)| name).into(),
            breakpoint,
            alignment: session.get(
                query,
                handle,
                api::ARCHITECTURE_INFO_MINIMUM_INSTRUCTION_ALIGNMENT,
            )?,
            registers: HashMap::new(),
            namesakes: HashMap::new(),
            by_dwarf_number: HashMap::new(),
            session: session.clone(),
        };
        for register in handles {
            // SAFETY: it is a string.
            let name = unsafe { session.text(of_register, register, api::REGISTER_INFO_NAME) }?;
            let name = name.to_string_lossy().into_owned();
            let (id, size) =
                (id_of(&name), session.get(of_register, register, api::REGISTER_INFO_SIZE)?);
            let number = session.known::<u64>(of_register, register, api::REGISTER_INFO_DWARF)?;
            set.by_dwarf_number.extend(number.map(|number| (number, id)));
            set.namesakes.entry(id).or_default().push(register);
            set.registers.insert(register, Register { id, name, size });
        }
        Ok(set)
    }

    /// The registers of one of its waves.
    pub fn registers_of(&self, wave: WaveId) -> Result<Vec<Register>> {
        let list = self.session.api.wave_register_list;
        // SAFETY: it is a list.
        let handles = unsafe { self.session.list(|count, handles| list(wave.0, count, handles)) }?;
        let mut registers: Vec<Register> = Vec::new();
        for register in handles.iter().filter_map(|handle| self.registers.get(handle)) {
            if registers.iter().all(|listed| listed.id != register.id) {
                registers.push(register.clone());
            }
        }
        Ok(registers)
    }

    /// The library's handle of a register of one of its waves, and its size.
    pub fn resolve(&self, wave: WaveId, id: RegisterId) -> Result<(Handle, usize)> {
        for handle in self.namesakes.get(&id).into_iter().flatten() {
            let mut exists = 0;
            // SAFETY: it only writes the answer.
            let status =
                unsafe { (self.session.api.wave_register_exists)(wave.0, *handle, &mut exists) };
            self.session.check(status)?;
            if exists == api::REGISTER_PRESENT {
                return Ok((*handle, self.registers[handle].size));
            }
        }
        Err(no_register())
    }

    pub fn address_space(&self, space: AddressSpace) -> Option<Handle> {
        let (convert, mut handle) = (self.session.api.dwarf_address_space_to_address_space, 0);
        // SAFETY: it only writes the handle.
        let status = unsafe { convert(self.handle, space.0.into(), &mut handle) };
        (status == api::STATUS_SUCCESS).then_some(handle)
    }
}

impl Architecture for InstructionSet {
    fn name(&self) -> &str {
        &self.name
    }

    fn breakpoint_instruction(&self) -> &[u8] {
        &self.breakpoint
    }

    fn dwarf_register(&self, number: u16) -> Option<RegisterId> {
        self.by_dwarf_number.get(&number.into()).copied()
    }

    fn disassemble(&self, address: u64, bytes: &[u8]) -> Option<Instruction> {
        /// No instruction is longer, and the library copies all that it is given.
        const LONGEST: usize = 32;
        if bytes.is_empty() || !address.is_multiple_of(self.alignment) {
            return None;
        }
        let (mut size, mut text) = (bytes.len().min(LONGEST) as u64, ptr::null_mut());
        let (disassemble, none) = (self.session.api.disassemble_instruction, ptr::null());
        // SAFETY: it reads no more than `size` bytes, and on success allocates the text for us.
        let text = unsafe {
            let status =
                disassemble(self.handle, address, &mut size, bytes.as_ptr(), &mut text, none, none);
            (status == api::STATUS_SUCCESS).then(|| take_text(text))?
        };
        Some(Instruction { size: size as usize, text: text.to_string_lossy().trim().into() })
    }
}

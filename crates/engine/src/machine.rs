//! Registers by name, and instructions, on the CPU and on the GPU.

use eval::{Register, RegisterKind, ReturnRegisters, Value};
use host::{Flow, RegisterClass};
use symbols::register::{FIRST_VGPR, PC, sgpr};
use symbols::{AddressSpace, Frame, Function, Place};

use crate::error::{bail, error};
use crate::view::{View, Viewpoint};
use crate::{Engine, Error, Result, ThreadId, ThreadKind};

/// More than the longest instruction of either machine.
const FETCH_SIZE: usize = 16;

/// One disassembled instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// Its bytes, without breakpoints.
    pub bytes: Vec<u8>,
    /// Its mnemonic and operands.
    pub text: String,
    /// Where it jumps or calls, if it names the place.
    pub target: Option<u64>,
    /// The data that it addresses relative to the pc.
    pub data: Option<u64>,
}

impl View<'_> {
    /// The bytes of the instruction at `address` and some more, unless the mapping ends first.
    pub fn fetch(&self, address: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; FETCH_SIZE];
        loop {
            match self.read(AddressSpace::GLOBAL, address, &mut bytes) {
                Err(_) if bytes.len() > 1 => drop(bytes.pop()),
                result => return result.map(|()| bytes),
            }
        }
    }
}

impl Engine {
    /// The instruction at `address`, as the selected thread would run it.
    pub fn disassemble(&self, address: u64) -> Result<Instruction> {
        let point = self.selected_viewpoint();
        let mut bytes = self.view(point).fetch(address)?;
        let (mut target, mut data) = (None, None);
        let (size, text) = if point.is_wave() {
            let decoded = self.gpu(point.inferior)?.architecture()?.disassemble(address, &bytes);
            decoded.map_or((4, "(bad)".into()), |decoded| (decoded.size, decoded.text))
        } else if let Some(decoded) = host::Instruction::decode(address, &bytes) {
            if let Flow::Branch(to) | Flow::Call(Some(to)) = decoded.flow() {
                target = Some(to);
            }
            data = decoded.data_address();
            (decoded.size(), decoded.text())
        } else {
            (1, "(bad)".into())
        };
        bytes.truncate(size);
        Ok(Instruction { bytes, text, target, data })
    }

    /// The names of the selected thread's registers: the integer ones, or `all` that it has.
    pub fn register_names(&self, all: bool) -> Result<Vec<String>> {
        let point = self.selected_viewpoint();
        let thread = point.thread_id().map_err(|_| error!("The program has no registers now."))?;
        if let ThreadKind::Wave(wave) = thread.kind {
            let registers = self.gpu(point.inferior)?.device().registers(wave)?.into_iter();
            return Ok(registers.filter(|it| all || it.size <= 8).map(|it| it.name).collect());
        }
        let registers = self.view(point).host_registers(all)?;
        let has = |name: &str| host::Register::named(name).and_then(|it| it.read(&registers));
        // Of xmm0, ymm0 and zmm0, only the widest is listed.
        let widest = ["zmm", "ymm", "xmm"].into_iter().find(|it| has(&format!("{it}0")).is_some());
        let is_listed = |register: &&host::Register| match register.class {
            RegisterClass::Vector => widest.is_some_and(|it| register.name.starts_with(it)),
            _ => !register.is_part,
        };
        let listed = host::Register::all().iter().filter(is_listed);
        Ok(listed.filter(|it| it.read(&registers).is_some()).map(|it| it.name.clone()).collect())
    }

    /// The result of `function`, which has just returned in the selected `thread`, if it has one.
    pub fn returned_value(
        &mut self,
        thread: ThreadId,
        function: &Function,
    ) -> eval::Result<Option<Value>> {
        let registers = self.return_registers(thread)?;
        eval::return_value(function.die(), &registers, &self.context())
    }

    /// The registers in which a function that has just returned in `thread` left its result.
    pub(crate) fn return_registers(&self, thread: ThreadId) -> Result<ReturnRegisters> {
        if thread.is_wave() {
            return self.wave_return_registers(thread);
        }
        let registers = self.view(thread).host_registers(true)?;
        fn read<const N: usize>(registers: &host::Registers, name: &str) -> Result<[u8; N]> {
            let bytes = host::Register::named(name).and_then(|register| register.read(registers));
            bytes.and_then(|it| it.try_into().ok()).ok_or_else(|| error!("Cannot read ${name}."))
        }
        Ok(ReturnRegisters {
            integer: [registers.general["rax"], registers.general["rdx"]],
            sse: [read(&registers, "xmm0")?, read(&registers, "xmm1")?],
            x87: [read(&registers, "st0")?, read(&registers, "st1")?],
        })
    }

    /// clang returns a scalar in each lane of v0 and on, and GCC 12 in s24 and on.
    fn wave_return_registers(&self, wave: ThreadId) -> Result<ReturnRegisters> {
        if self.is_lane_inactive(wave) {
            bail!("The current lane is inactive, and had no part in the call.");
        }
        let frame = self.innermost_frame(wave)?.frame;
        let producer = frame.function().and_then(|function| function.die().producer());
        let (first, lane) = match self.lanes_as_threads(wave) {
            Some(_) => (FIRST_VGPR, self.current_lane(wave) as usize),
            None if producer.is_some_and(|name| name.contains(" 12.")) => (sgpr(24), 0),
            None => {
                bail!("It is not known where this compiler's GPU functions leave their results.")
            }
        };
        let word = |index| -> Result<u64> {
            let bytes = symbols::ThreadView::register(&self.view(wave), first + index)?;
            Ok(bytes.as_chunks().0.get(lane).map_or(0, |word| u32::from_le_bytes(*word)).into())
        };
        Ok(ReturnRegisters {
            integer: [word(0)? | word(1)? << 32, 0],
            ..ReturnRegisters::default()
        })
    }

    fn selected_viewpoint(&self) -> Viewpoint {
        let thread = self.selection.thread.filter(|&id| self.threads.is_alive(id));
        let plain = Viewpoint {
            inferior: self.selection.inferior,
            thread: thread.map(|id| id.kind),
            before_call: None,
        };
        self.selected_frame().map_or(plain, |frame| frame.viewpoint)
    }

    pub(crate) fn named_register(
        &self,
        point: Viewpoint,
        frame: Option<&Frame>,
        name: &str,
    ) -> Result<Option<Register>> {
        let view = self.view(point);
        if let Some(ThreadKind::Wave(wave)) = point.thread {
            let Some((register, number)) = self.wave_register(point, name)? else {
                return Ok(None);
            };
            let bytes = match frame.zip(number) {
                Some((frame, number)) => frame.register(&view, number)?,
                None => self.gpu(point.inferior)?.device().read_register(wave, register.id)?,
            };
            let kind = match register.size {
                _ if name == "pc" => RegisterKind::CodePointer,
                4 if name.starts_with('s') => RegisterKind::Integer,
                ..=8 => RegisterKind::Unsigned,
                _ => RegisterKind::Lanes,
            };
            return Ok(Some(Register { bytes, kind }));
        }
        let Some(register) = host_register(name) else { return Ok(None) };
        let registers = view.frame_registers(frame, register)?;
        let kind = match register.class {
            _ if name == "mxcsr" => RegisterKind::SseControl,
            RegisterClass::Integer => RegisterKind::Integer,
            RegisterClass::CodePointer => RegisterKind::CodePointer,
            RegisterClass::DataPointer => RegisterKind::DataPointer,
            RegisterClass::Flags => RegisterKind::Flags,
            RegisterClass::Float => RegisterKind::Float,
            RegisterClass::Vector => RegisterKind::Vector,
        };
        Ok(register.read(&registers).map(|bytes| Register { bytes, kind }))
    }

    pub(crate) fn write_named_register(
        &mut self,
        point: Viewpoint,
        frame: Option<&Frame>,
        name: &str,
        bytes: &[u8],
    ) -> Result<()> {
        let unknown = || error!("The thread has no register ${name}.");
        if let Some(ThreadKind::Wave(wave)) = point.thread {
            let (register, number) = self.wave_register(point, name)?.ok_or_else(unknown)?;
            if let Some((frame, number)) = frame.zip(number) {
                return self.write_frame_register(point, frame, number, bytes);
            }
            self.epoch += 1;
            return Ok(self.gpu(point.inferior)?.device().write_register(
                wave,
                register.id,
                0,
                bytes,
            )?);
        }
        let register = host_register(name).ok_or_else(unknown)?;
        let whole = register.whole();
        let Some((frame, number)) = frame.zip(unwound_number(whole)) else {
            return self.write_host_register(point, register, bytes);
        };
        let mut registers = self.view(point).frame_registers(Some(frame), register)?;
        register.write(&mut registers, 0, bytes).ok_or_else(unknown)?;
        self.write_frame_register(
            point,
            frame,
            number,
            &whole.read(&registers).ok_or_else(unknown)?,
        )
    }

    /// Writes to where the frame's value of a register is kept, which may be a callee's stack.
    fn write_frame_register(
        &mut self,
        point: Viewpoint,
        frame: &Frame,
        number: u16,
        bytes: &[u8],
    ) -> Result<()> {
        match frame.register_location(number).pieces.as_slice() {
            [piece] if piece.bit_offset == 0 => match piece.place {
                Place::Register(live) => return self.write_register(point, live, bytes),
                Place::Memory { space, address } => {
                    self.epoch += 1;
                    return self.view(point).write(space, address, bytes);
                }
                _ => {}
            },
            _ => {}
        }
        bail!("This frame's value of the register is not stored anywhere, so it cannot be changed.")
    }

    /// A wave's register, and its DWARF number if it has one.
    fn wave_register(
        &self,
        point: Viewpoint,
        name: &str,
    ) -> Result<Option<(gpu::Register, Option<u16>)>> {
        const DWARF_NUMBERS: std::ops::Range<u16> = PC..3328;
        let Some(ThreadKind::Wave(wave)) = point.thread else { return Err(Error::NoStack) };
        let gpu = self.gpu(point.inferior)?;
        let architecture = gpu.architecture()?;
        let register = gpu.device().registers(wave)?.into_iter().find(|it| it.name == name);
        Ok(register.map(|register| {
            let is_it = |&number: &u16| architecture.dwarf_register(number) == Some(register.id);
            // A register has a lower number for 32 lanes, and a higher one for 64.
            let number = match point.thread_id().ok().and_then(|id| self.wave(id)) {
                Some(gpu::Wave { lanes: 32, .. }) => DWARF_NUMBERS.into_iter().find(is_it),
                _ => DWARF_NUMBERS.into_iter().rfind(is_it),
            };
            (register, number)
        }))
    }
}

impl View<'_> {
    /// The thread's registers, with `register` as it is in `frame`.
    fn frame_registers(
        &self,
        frame: Option<&Frame>,
        register: &host::Register,
    ) -> Result<host::Registers> {
        let mut registers = self.host_registers(!register.is_general())?;
        let whole = register.whole();
        if let Some((frame, number)) = frame.zip(unwound_number(whole)) {
            whole.write(&mut registers, 0, &frame.register(self, number)?);
        }
        Ok(registers)
    }
}

/// The DWARF number of a register that differs from frame to frame.
fn unwound_number(register: &host::Register) -> Option<u16> {
    register.dwarf.filter(|&number| number <= PC)
}

fn host_register(name: &str) -> Option<&'static host::Register> {
    host::Register::named(match name {
        "pc" => "rip",
        "sp" => "rsp",
        "fp" => "rbp",
        "ps" => "eflags",
        _ => name,
    })
}

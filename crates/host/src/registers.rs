//! The x86-64 registers: their names, DWARF numbers and places in the kernel's two layouts.

use std::ops::Range;
use std::sync::LazyLock;

/// The order of the kernel's `user_regs_struct`.
const KERNEL_ORDER: [&str; 27] = [
    "r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx", "rdx", "rsi",
    "rdi", "orig_rax", "rip", "cs", "eflags", "rsp", "ss", "fs_base", "gs_base", "ds", "es", "fs",
    "gs",
];

/// The integer registers of a thread, in the kernel's layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct GeneralRegisters(pub [u64; 27]);

impl GeneralRegisters {
    const RAX: usize = 10;
    const ORIG_RAX: usize = 15;
    const RIP: usize = 16;
    const RSP: usize = 19;
    const FS_BASE: usize = 21;

    /// The program counter.
    pub fn pc(&self) -> u64 {
        self.0[Self::RIP]
    }

    /// Moves the program counter, and cancels the restart of an interrupted system call, which
    /// would move it back by two bytes.
    pub fn set_pc(&mut self, pc: u64) {
        self.0[Self::RIP] = pc;
        self.0[Self::ORIG_RAX] = u64::MAX;
    }

    /// The stack pointer.
    pub fn sp(&self) -> u64 {
        self.0[Self::RSP]
    }

    /// The thread pointer, which glibc also uses as the `pthread_t`.
    pub fn thread_pointer(&self) -> u64 {
        self.0[Self::FS_BASE]
    }

    /// Whether the thread was interrupted in a system call that it will go back into.
    pub fn is_in_system_call(&self) -> bool {
        const RESTART_CODES: std::ops::RangeInclusive<i64> = -516..=-512;
        self.0[Self::ORIG_RAX] as i64 >= 0 && RESTART_CODES.contains(&(self.0[Self::RAX] as i64))
    }

    /// The number of the system call that the thread is in, or is just coming back from.
    pub fn system_call(&self) -> Option<u64> {
        Some(self.0[Self::ORIG_RAX]).filter(|&number| number as i64 >= 0)
    }

    /// Whether the stop has made a system call fail that is never restarted, such as `epoll_wait`.
    pub fn is_cut_short(&self) -> bool {
        self.system_call().is_some() && self.0[Self::RAX] as i64 == -i64::from(libc::EINTR)
    }

    fn position(name: &str) -> usize {
        KERNEL_ORDER
            .iter()
            .position(|&known| known == name)
            .expect("a name from the kernel's layout")
    }
}

/// By the name of a 64-bit register, which must be a literal of the program.
impl std::ops::Index<&'static str> for GeneralRegisters {
    type Output = u64;
    fn index(&self, name: &'static str) -> &u64 {
        &self.0[Self::position(name)]
    }
}

impl std::ops::IndexMut<&'static str> for GeneralRegisters {
    fn index_mut(&mut self, name: &'static str) -> &mut u64 {
        &mut self.0[Self::position(name)]
    }
}

/// The floating-point and vector registers: an XSAVE area, whose size depends on the CPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExtendedRegisters(pub Vec<u8>);

/// All the registers of a thread.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    /// The integer ones.
    pub general: GeneralRegisters,
    /// The rest.
    pub extended: ExtendedRegisters,
}

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterClass {
    /// A signed integer.
    Integer,
    /// The address of code.
    CodePointer,
    /// An address on the stack.
    DataPointer,
    /// The processor's flags.
    Flags,
    /// An x87 number.
    Float,
    /// A vector.
    Vector,
}

/// A part of the XSAVE area, by its bit in the area's feature masks.
#[derive(Clone, Debug)]
struct Span {
    component: u32,
    /// From the start of the component.
    bytes: Range<usize>,
}

#[derive(Clone, Debug)]
enum Place {
    General { word: usize, bytes: Range<usize> },
    Extended(Vec<Span>),
}

/// One register, or a named part of one.
#[derive(Clone, Debug)]
pub struct Register {
    /// Its name, without `$`.
    pub name: String,
    /// Its DWARF number.
    pub dwarf: Option<u16>,
    /// What it holds.
    pub class: RegisterClass,
    /// Whether it is only a name for part of another, as `eax` is.
    pub is_part: bool,
    place: Place,
}

static CATALOGUE: LazyLock<Vec<Register>> = LazyLock::new(|| {
    let mut registers = general_catalogue();
    registers.extend(extended_catalogue());
    registers
});

impl Register {
    /// Every register, in gdb's order. A given CPU may lack some of the vector ones.
    pub fn all() -> &'static [Self] {
        &CATALOGUE
    }

    /// The register of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        CATALOGUE.iter().find(|register| register.name == name)
    }

    /// The register with this DWARF number.
    pub fn with_dwarf_number(number: u16) -> Option<&'static Self> {
        CATALOGUE.iter().find(|register| register.dwarf == Some(number))
    }

    /// The register that it is a part of, or else itself.
    pub fn whole(&self) -> &Self {
        let word = |register: &Self| match register.place {
            Place::General { word, .. } => Some(word),
            Place::Extended(_) => None,
        };
        let holds_it = |other: &&Self| self.is_part && !other.is_part && word(other) == word(self);
        CATALOGUE.iter().find(holds_it).unwrap_or(self)
    }

    /// Whether it lives in [`GeneralRegisters`].
    pub fn is_general(&self) -> bool {
        matches!(self.place, Place::General { .. })
    }

    /// Its bytes, or `None` if the CPU lacks it.
    pub fn read(&self, registers: &Registers) -> Option<Vec<u8>> {
        match &self.place {
            Place::General { word, bytes } => {
                Some(registers.general.0[*word].to_le_bytes()[bytes.clone()].to_vec())
            }
            Place::Extended(spans) => {
                let area = &registers.extended;
                let parts = spans.iter().map(|span| area.0.get(area.locate(span)?));
                Some(parts.collect::<Option<Vec<_>>>()?.concat())
            }
        }
    }

    /// Overwrites it from byte `offset`. Returns `None` if the CPU lacks it or `new` does not fit.
    pub fn write(&self, registers: &mut Registers, offset: usize, new: &[u8]) -> Option<()> {
        let mut value = self.read(registers)?;
        value.get_mut(offset..offset.checked_add(new.len())?)?.copy_from_slice(new);
        match &self.place {
            Place::General { word, bytes } => {
                let mut whole = registers.general.0[*word].to_le_bytes();
                whole[bytes.clone()].copy_from_slice(&value);
                match *word {
                    GeneralRegisters::RIP => registers.general.set_pc(u64::from_le_bytes(whole)),
                    word => registers.general.0[word] = u64::from_le_bytes(whole),
                }
            }
            Place::Extended(spans) => {
                let mut rest = value.as_slice();
                for span in spans {
                    let area = &mut registers.extended;
                    let range = area.locate(span)?;
                    area.0.get_mut(range.clone())?.copy_from_slice(rest.split_off(..range.len())?);
                    // The kernel resets a component that is not marked as in use.
                    *area.0.get_mut(ExtendedRegisters::IN_USE)? |= 1 << span.component;
                }
            }
        }
        Some(())
    }
}

impl ExtendedRegisters {
    const ENABLED: usize = 464;
    const IN_USE: usize = 512;

    fn locate(&self, span: &Span) -> Option<Range<usize>> {
        let start = match span.component {
            0 | 1 => 0,
            component if self.0.get(Self::ENABLED)? >> component & 1 == 0 => return None,
            2 => 576,
            // Makers differ on where AVX-512 goes, so trust this CPU only for an area of its size.
            _ if std::arch::x86_64::__cpuid_count(0xd, 0).ebx as usize != self.0.len() => {
                return None;
            }
            component => std::arch::x86_64::__cpuid_count(0xd, component).ebx as usize,
        };
        Some(start + span.bytes.start..start + span.bytes.end)
    }
}

fn general_catalogue() -> Vec<Register> {
    #[rustfmt::skip]
    const WHOLE: [(&str, u16); 26] = [
        ("rax", 0), ("rbx", 3), ("rcx", 2), ("rdx", 1), ("rsi", 4), ("rdi", 5), ("rbp", 6),
        ("rsp", 7), ("r8", 8), ("r9", 9), ("r10", 10), ("r11", 11), ("r12", 12), ("r13", 13),
        ("r14", 14), ("r15", 15), ("rip", 16), ("eflags", 49), ("cs", 51), ("ss", 52), ("ds", 53),
        ("es", 50), ("fs", 54), ("gs", 55), ("fs_base", 58), ("gs_base", 59),
    ];
    let place = |name, bytes| Place::General { word: GeneralRegisters::position(name), bytes };
    let whole = WHOLE.iter().map(|&(name, dwarf)| {
        let class = match name {
            "rip" => RegisterClass::CodePointer,
            "rbp" | "rsp" => RegisterClass::DataPointer,
            "eflags" => RegisterClass::Flags,
            _ => RegisterClass::Integer,
        };
        let size = if (49..=55).contains(&dwarf) { 4 } else { 8 };
        Register {
            name: name.into(),
            dwarf: Some(dwarf),
            class,
            is_part: false,
            place: place(name, 0..size),
        }
    });
    let parts = WHOLE[..16].iter().flat_map(|&(name, dwarf)| {
        let stem = &name[1..];
        let mut parts = match stem.strip_suffix('x') {
            _ if dwarf >= 8 => vec![
                (format!("{name}d"), 0..4),
                (format!("{name}w"), 0..2),
                (format!("{name}l"), 0..1),
            ],
            Some(letter) => vec![(format!("{letter}l"), 0..1), (format!("{letter}h"), 1..2)],
            None => vec![(format!("{stem}l"), 0..1)],
        };
        if dwarf < 8 {
            parts.push((format!("e{stem}"), 0..4));
            // `$sp` is the whole stack pointer.
            parts.extend((name != "rsp").then(|| (stem.to_owned(), 0..2)));
        }
        parts.into_iter().map(move |(part, bytes)| Register {
            name: part,
            dwarf: None,
            class: RegisterClass::Integer,
            is_part: true,
            place: place(name, bytes),
        })
    });
    whole.chain(parts).collect()
}

fn extended_catalogue() -> Vec<Register> {
    let span =
        |component, start: usize, size: usize| Span { component, bytes: start..start + size };
    let register = |name: String, dwarf: Option<usize>, class, spans: Vec<Span>| Register {
        name,
        dwarf: dwarf.map(|number| number as u16),
        class,
        is_part: false,
        place: Place::Extended(spans),
    };
    let mut registers = Vec::new();
    for n in 0..8 {
        let spans = vec![span(0, 32 + 16 * n, 10)];
        registers.push(register(format!("st{n}"), Some(33 + n), RegisterClass::Float, spans));
    }
    for (name, dwarf, span) in
        [("fctrl", 65, span(0, 0, 2)), ("fstat", 66, span(0, 2, 2)), ("mxcsr", 64, span(1, 24, 4))]
    {
        registers.push(register(name.into(), Some(dwarf), RegisterClass::Integer, vec![span]));
    }
    for (prefix, width) in [("xmm", 1), ("ymm", 2), ("zmm", 3)] {
        for n in 0..32 {
            let spans = match n {
                0..16 => [span(1, 160 + 16 * n, 16), span(2, 16 * n, 16), span(6, 32 * n, 32)]
                    [..width]
                    .to_vec(),
                _ => vec![span(7, 64 * (n - 16), 8 << width)],
            };
            let dwarf = (width == 1).then_some(if n < 16 { 17 + n } else { 51 + n });
            registers.push(register(format!("{prefix}{n}"), dwarf, RegisterClass::Vector, spans));
        }
    }
    for n in 0..8 {
        let spans = vec![span(5, 8 * n, 8)];
        registers.push(register(format!("k{n}"), Some(118 + n), RegisterClass::Integer, spans));
    }
    registers
}

//! Decodes and prints x86-64 instructions, in the AT&T form that gdb uses.

use iced_x86::{
    Decoder, DecoderOptions, Encoder, FlowControl, Formatter, GasFormatter, Mnemonic, Register,
};

/// `int3`. After a hit, the program counter is past it.
pub const BREAKPOINT_INSTRUCTION: &[u8] = &[0xcc];
/// No instruction is longer.
pub const MAX_INSTRUCTION_SIZE: usize = 15;

/// The size of the jump that ends [`Instruction::with_jump_back`].
pub const JUMP_SIZE: u64 = 5;
const JUMP: u8 = 0xe9;

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next one.
    Next,
    /// To this address or, if the branch has a condition, perhaps to the next one.
    Branch(u64),
    /// Into a function, at this address if the instruction names one.
    Call(Option<u64>),
    /// Somewhere that only running it can tell: a return or an indirect jump.
    Computed,
}

/// One decoded instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction(pub(crate) iced_x86::Instruction);

impl Instruction {
    /// The instruction at the start of `bytes`, which were read from `address`.
    pub fn decode(address: u64, bytes: &[u8]) -> Option<Self> {
        let decoded = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode();
        (!decoded.is_invalid()).then_some(Self(decoded))
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Where control goes next.
    pub fn flow(&self) -> Flow {
        match self.0.flow_control() {
            _ if self.is_system_call() => Flow::Next,
            FlowControl::Next | FlowControl::Interrupt | FlowControl::Exception => Flow::Next,
            FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
                Flow::Branch(self.0.near_branch_target())
            }
            FlowControl::Call => Flow::Call(Some(self.0.near_branch_target())),
            FlowControl::IndirectCall => Flow::Call(None),
            _ => Flow::Computed,
        }
    }

    /// The address of its memory operand, if that is relative to the program counter.
    pub fn data_address(&self) -> Option<u64> {
        self.0.is_ip_rel_memory_operand().then(|| self.0.ip_rel_memory_address())
    }

    /// Code for `address` that does the same, and then jumps to the instruction after this one.
    /// There is none for an instruction that could tell where it ran, as a call does.
    pub fn with_jump_back(&self, address: u64, original: &[u8]) -> Option<Vec<u8>> {
        use FlowControl::{ConditionalBranch, IndirectBranch, Next, Return, UnconditionalBranch};
        let is_relative = match self.0.flow_control() {
            ConditionalBranch | UnconditionalBranch => true,
            Next | Return | IndirectBranch => self.0.is_ip_rel_memory_operand(),
            _ => return None,
        };
        let mut code = original.get(..self.size())?.to_vec();
        if is_relative {
            let (mut copy, mut encoder) = (self.0, Encoder::new(64));
            copy.as_near_branch();
            encoder.encode(&copy, address).ok()?;
            code = encoder.take_buffer();
        }
        let end = address.checked_add(code.len() as u64 + JUMP_SIZE)?;
        let distance = i32::try_from(self.0.next_ip().wrapping_sub(end) as i64).ok()?;
        code.push(JUMP);
        code.extend(distance.to_le_bytes());
        Some(code)
    }

    /// Its mnemonic and operands.
    pub fn text(&self) -> String {
        let mut formatter = GasFormatter::new();
        let options = formatter.options_mut();
        options.set_first_operand_char_index(7);
        options.set_uppercase_hex(false);
        options.set_small_hex_numbers_in_decimal(false);
        options.set_branch_leading_zeros(false);
        options.set_rip_relative_addresses(true);
        options.set_always_show_scale(self.0.memory_index() != Register::None);

        options.set_show_zero_displacements(true);
        let mut text = String::new();
        formatter.format(&self.0, &mut text);
        text.replace("callq  *", "call   *").replace("jmpq   *", "jmp    *")
    }

    pub(crate) fn is_system_call(&self) -> bool {
        self.0.mnemonic() == Mnemonic::Syscall
            || self.0.mnemonic() == Mnemonic::Int && self.0.immediate8() == 0x80
    }
}

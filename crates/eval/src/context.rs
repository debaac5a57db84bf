//! What evaluation needs from the debugger.

use symbols::{AddressSpace, Frame, ThreadView};

use crate::{Result, Type, Value};

/// The selected thread and frame, and the debugger's own variables.
pub trait Context {
    /// The thread, or with no process the files' initialised data. Its modules are in search order.
    fn view(&self) -> &dyn ThreadView;

    /// The selected frame, if there is a process or a core.
    fn frame(&self) -> Option<Frame>;

    /// Writes all of `bytes`.
    fn write_memory(&self, space: AddressSpace, address: u64, bytes: &[u8]) -> Result<()>;

    /// Replaces a whole live register, as long as [`ThreadView::register`] gives it.
    fn write_register(&self, dwarf_number: u16, bytes: &[u8]) -> Result<()>;

    /// The selected frame's register `name` (no `$`), or `None` if no register is called so.
    fn named_register(&self, name: &str) -> Result<Option<Register>>;

    /// Replaces the whole of the selected frame's register `name`.
    fn write_named_register(&self, name: &str, bytes: &[u8]) -> Result<()>;

    /// The number of values in the history.
    fn history_length(&self) -> u64;

    /// The value `$number`, for a number from 1 to the history's length.
    fn history_value(&self, number: u64) -> Option<Value>;

    /// The convenience variable `name` (no `$`), or `None` if it is void.
    fn convenience(&self, name: &str) -> Result<Option<Value>>;

    /// Sets the convenience variable `name`.
    fn set_convenience(&self, name: &str, value: Value) -> Result<()>;

    /// Runs the function at `address` in the thread, and then restores the thread's registers.
    fn call_function(&self, address: u64, arguments: CallArguments) -> Result<ReturnRegisters>;

    /// If the selected frame is the body of an OpenMP construct, calls `with` on the frame that
    /// opened it, or on `None` if that cannot be found.
    fn with_opener(&self, _with: &mut dyn FnMut(Option<&dyn Context>)) {}

    /// In a wave, HIP's `threadIdx`, `blockIdx`, `blockDim` or `gridDim`.
    fn coordinates(&self, _name: &str) -> Option<[u32; 3]> {
        None
    }

    /// In a wave, the type and bounds that a Fortran variable has where the kernel was launched.
    fn type_in_launcher(&self, _name: &str) -> Option<Type> {
        None
    }
}

/// A register's contents in one frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// Little-endian. With the kind, their number gives the type.
    pub bytes: Vec<u8>,
    /// What it holds.
    pub kind: RegisterKind,
}

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterKind {
    /// `$pc`.
    CodePointer,
    /// `$sp` and `$fp`.
    DataPointer,
    /// A signed integer.
    Integer,
    /// An unsigned integer, such as `$exec`.
    Unsigned,
    /// `$eflags`.
    Flags,
    /// `$mxcsr`.
    SseControl,
    /// `$st0`.
    Float,
    /// `$xmm0` or `$ymm0`: a union of vectors.
    Vector,
    /// `$v0`: a 32-bit integer for each lane.
    Lanes,
}

/// A call's arguments, placed by the System V x86-64 convention.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallArguments {
    /// For rdi, rsi, rdx, rcx, r8 and r9.
    pub integer: Vec<u64>,
    /// For xmm0 to xmm7. Their number goes in rax.
    pub sse: Vec<[u8; 16]>,
    /// The stack pointer just before the call, which pushes the return address below it. It is
    /// aligned and clear of the red zone, and the arguments in memory are already written above it.
    pub stack_pointer: u64,
}

/// The registers in which a function may have left its result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReturnRegisters {
    /// rax and rdx.
    pub integer: [u64; 2],
    /// xmm0 and xmm1.
    pub sse: [[u8; 16]; 2],
    /// st0 and st1.
    pub x87: [[u8; 10]; 2],
}

//! HSA's status codes.

use std::ffi::CStr;

/// An `hsa_status_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

macro_rules! statuses {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        impl Status {
            $(
                #[doc = $text]
                pub const $name: Self = Self($code);
            )*

            /// What the code means, if it is one of the headers'.
            pub fn description(self) -> Option<&'static CStr> {
                let text = match self {
                    $(Self::$name => concat!($text, "\0"),)*
                    _ => return None,
                };
                CStr::from_bytes_with_nul(text.as_bytes()).ok()
            }
        }
    };
}

statuses! {
    SUCCESS = 0, "The call succeeded.";
    INFO_BREAK = 1, "A callback ended the iteration.";
    INVALID_MEMORY_POOL = 40, "There is no such memory pool.";
    ERROR = 0x1000, "The simulated GPU could not do this.";
    INVALID_ARGUMENT = 0x1001, "An argument is not valid.";
    INVALID_ALLOCATION = 0x1003, "The allocation is not possible in this region.";
    INVALID_AGENT = 0x1004, "There is no such agent.";
    INVALID_REGION = 0x1005, "There is no such memory region.";
    INVALID_SIGNAL = 0x1006, "There is no such signal.";
    INVALID_QUEUE = 0x1007, "There is no such queue.";
    OUT_OF_RESOURCES = 0x1008, "The simulated GPU is out of memory or another resource.";
    INVALID_PACKET_FORMAT = 0x1009, "A packet in a queue is not valid.";
    NOT_INITIALIZED = 0x100b, "The runtime has not been started.";
    INCOMPATIBLE_ARGUMENTS = 0x100d, "The code object was built for another architecture.";
    INVALID_CODE_OBJECT = 0x1010, "The code object is not valid.";
    INVALID_EXECUTABLE = 0x1011, "There is no such executable.";
    FROZEN_EXECUTABLE = 0x1012, "The executable is frozen.";
    INVALID_SYMBOL_NAME = 0x1013, "No symbol has this name.";
    INVALID_ISA = 0x100f, "There is no such instruction set.";
    INVALID_EXECUTABLE_SYMBOL = 0x1019, "There is no such symbol.";
    INVALID_CODE_OBJECT_READER = 0x1021, "There is no such reader of a code object.";
    INVALID_QUEUE_CREATION = 0x1002, "The agent has no queues of this type.";
    RESOURCE_FREE = 0x100a, "A resource could not be released.";
    REFCOUNT_OVERFLOW = 0x100c, "The runtime has been started too many times.";
    INVALID_INDEX = 0x100e, "The index is out of range.";
    VARIABLE_ALREADY_DEFINED = 0x1014, "The variable has a definition already.";
    VARIABLE_UNDEFINED = 0x1015, "The variable has no definition.";
    EXCEPTION = 0x1016, "A kernel has raised an exception.";
    INVALID_ISA_NAME = 0x1017, "No instruction set has this name.";
    INVALID_CODE_SYMBOL = 0x1018, "The code object has no such symbol.";
    INVALID_FILE = 0x1020, "The file descriptor is not valid.";
    INVALID_CACHE = 0x1022, "There is no such cache.";
    INVALID_WAVEFRONT = 0x1023, "There is no such kind of wave.";
    INVALID_SIGNAL_GROUP = 0x1024, "There is no such group of signals.";
    INVALID_RUNTIME_STATE = 0x1025, "The runtime can no longer be configured.";
    FATAL = 0x1026, "The queue has failed, and the process may have to end.";
    MEMORY_APERTURE_VIOLATION = 41, "A kernel has used an address beyond the GPU's range.";
    ILLEGAL_INSTRUCTION = 42, "A kernel has run an illegal instruction.";
    MEMORY_FAULT = 43, "A kernel has touched memory that it may not.";
    CU_MASK_REDUCED = 44, "Some of the compute units in the mask cannot be used.";
    OUT_OF_REGISTERS = 45, "A kernel needs more vector registers than the GPU has.";
    RESOURCE_BUSY = 46, "A resource is in use for now.";
    IMAGE_FORMAT_UNSUPPORTED = 0x3000, "Images cannot have this format.";
    IMAGE_SIZE_UNSUPPORTED = 0x3001, "Images cannot have this size.";
    IMAGE_PITCH_UNSUPPORTED = 0x3002, "Images cannot have this pitch.";
    SAMPLER_DESCRIPTOR_UNSUPPORTED = 0x3003, "Samplers cannot be of this kind.";
}

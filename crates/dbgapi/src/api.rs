//! The part of `amd-dbgapi.h` that is used here, under its names without their prefix.
//!
//! None of it has changed since version 0.77. The two functions that have since got other
//! arguments, `address_dependency` and `convert_address_space`, are not needed.
#![expect(missing_docs, reason = "AMD's header documents each item")]

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

pub type Status = i32;
/// Any of the `_id_t` structures, which hold one number and are passed like it.
pub type Handle = u64;

/// `amd_dbgapi_X_get_info`.
pub(crate) type Query = unsafe extern "C" fn(Handle, u32, usize, *mut c_void) -> Status;
/// `amd_dbgapi_process_X_list`.
pub(crate) type List =
    unsafe extern "C" fn(Handle, *mut usize, *mut *mut Handle, *mut u32) -> Status;

/// A function's name and the types of its result and its arguments, in Rust's words.
pub type Signature = (&'static str, &'static str, &'static [&'static str]);

macro_rules! function_table {
    ($table:ident, $signatures:ident; $($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub(crate) struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?),*
        }

        pub const $signatures: &[Signature] =
            &[$((stringify!($name), stringify!($($result)?), &[$(stringify!($argument)),*])),*];
    };
}

function_table! {
    Callbacks, CALLBACKS;
    allocate_memory(usize) -> *mut c_void;
    deallocate_memory(*mut c_void);
    client_process_get_info(*const c_void, u32, usize, *mut c_void) -> Status;
    insert_breakpoint(*const c_void, u64, Handle) -> Status;
    remove_breakpoint(*const c_void, Handle) -> Status;
    xfer_global_memory(*const c_void, u64, *mut u64, *mut u8, *const u8) -> Status;
    log_message(u32, *const c_char);
}

#[repr(C)]
#[derive(Default)]
pub(crate) struct WatchpointList {
    pub count: usize,
    pub watchpoint_ids: *mut Handle,
}

#[repr(C)]
#[derive(Default)]
pub(crate) struct CoreState {
    pub endianness: u32,
    pub size: usize,
    pub data: *mut u8,
}

macro_rules! layout {
    ($name:literal, $type:ty, $($field:ident),*) => {
        ($name, size_of::<$type>(), &[$((stringify!($field), offset_of!($type, $field), 8)),*])
    };
}

/// The structures, for comparison with the header.
pub const LAYOUTS: [kfd::abi::Layout; 3] = [
    layout!(
        "amd_dbgapi_callbacks_t",
        Callbacks,
        allocate_memory,
        deallocate_memory,
        client_process_get_info,
        insert_breakpoint,
        remove_breakpoint,
        xfer_global_memory,
        log_message
    ),
    layout!("amd_dbgapi_watchpoint_list_t", WatchpointList, count, watchpoint_ids),
    layout!("amd_dbgapi_core_state_data_t", CoreState, size, data),
];

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        function_table!(Functions, FUNCTIONS; $($name($($argument),*) $(-> $result)?;)*);

        impl Functions {
            /// # Safety
            ///
            /// `library` is amd-dbgapi 0.77 or later, and is never unloaded.
            pub unsafe fn of(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the types that the header gives.
                unsafe {
                    Ok(Self { $($name: *library.get(concat!("amd_dbgapi_", stringify!($name), "\0").as_bytes())?),* })
                }
            }
        }
    };
}

functions! {
    get_status_string(Status, *mut *const c_char) -> Status;
    set_log_level(u32);
    initialize(*const Callbacks) -> Status;
    finalize() -> Status;

    get_architecture(u32, *mut Handle) -> Status;
    architecture_get_info(Handle, u32, usize, *mut c_void) -> Status;
    architecture_register_list(Handle, *mut usize, *mut *mut Handle) -> Status;
    register_get_info(Handle, u32, usize, *mut c_void) -> Status;
    dwarf_address_space_to_address_space(Handle, u64, *mut Handle) -> Status;
    disassemble_instruction(Handle, u64, *mut u64, *const u8, *mut *mut c_char, *const c_void, *const c_void) -> Status;

    process_attach(*const c_void, *mut Handle) -> Status;
    process_detach(Handle) -> Status;
    process_freeze(Handle) -> Status;
    process_unfreeze(Handle) -> Status;
    process_get_info(Handle, u32, usize, *mut c_void) -> Status;
    process_set_progress(Handle, u32) -> Status;
    process_set_wave_creation(Handle, u32) -> Status;
    set_memory_precision(Handle, u32) -> Status;
    set_alu_exceptions_precision(Handle, u32) -> Status;
    process_next_pending_event(Handle, *mut Handle, *mut u32) -> Status;
    event_get_info(Handle, u32, usize, *mut c_void) -> Status;
    event_processed(Handle) -> Status;
    report_breakpoint_hit(Handle, *const c_void, *mut u32) -> Status;

    process_code_object_list(Handle, *mut usize, *mut *mut Handle, *mut u32) -> Status;
    process_agent_list(Handle, *mut usize, *mut *mut Handle, *mut u32) -> Status;
    process_queue_list(Handle, *mut usize, *mut *mut Handle, *mut u32) -> Status;
    process_dispatch_list(Handle, *mut usize, *mut *mut Handle, *mut u32) -> Status;
    process_wave_list(Handle, *mut usize, *mut *mut Handle, *mut u32) -> Status;
    code_object_get_info(Handle, u32, usize, *mut c_void) -> Status;
    agent_get_info(Handle, u32, usize, *mut c_void) -> Status;
    queue_get_info(Handle, u32, usize, *mut c_void) -> Status;
    queue_packet_list(Handle, *mut u64, *mut u64, *mut u64, *mut *mut c_void) -> Status;
    dispatch_get_info(Handle, u32, usize, *mut c_void) -> Status;
    wave_get_info(Handle, u32, usize, *mut c_void) -> Status;

    wave_stop(Handle) -> Status;
    wave_resume(Handle, u32, u32) -> Status;
    displaced_stepping_start(Handle, *const u8, *mut Handle) -> Status;
    displaced_stepping_complete(Handle, Handle) -> Status;
    set_watchpoint(Handle, u64, u64, u32, *mut Handle) -> Status;
    remove_watchpoint(Handle) -> Status;
    watchpoint_get_info(Handle, u32, usize, *mut c_void) -> Status;

    wave_register_list(Handle, *mut usize, *mut *mut Handle) -> Status;
    wave_register_exists(Handle, Handle, *mut u32) -> Status;
    read_register(Handle, Handle, u64, u64, *mut u8) -> Status;
    write_register(Handle, Handle, u64, u64, *const u8) -> Status;
    read_memory(Handle, Handle, u32, Handle, u64, *mut u64, *mut u8) -> Status;
    write_memory(Handle, Handle, u32, Handle, u64, *mut u64, *const u8) -> Status;
}

/// Since version 0.78: the memory exists, but cannot be reached now.
pub(crate) const STATUS_ERROR_MEMORY_UNAVAILABLE: Status = -50;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr,)*) => {
        $(pub const $name: $type = $value;)*

        /// The constants, for comparison with the header.
        pub const CONSTANTS: &[(&str, i64)] = &[$((stringify!($name), $name as i64)),*];
    };
}

constants! {
    WAVE_NONE: Handle = 0,
    LANE_NONE: u32 = u32::MAX,
    ADDRESS_SPACE_GLOBAL: Handle = 1,

    STATUS_SUCCESS: Status = 0,
    STATUS_ERROR: Status = -1,
    STATUS_FATAL: Status = -2,
    STATUS_ERROR_NOT_AVAILABLE: Status = -4,
    STATUS_ERROR_NOT_SUPPORTED: Status = -5,
    STATUS_ERROR_RESTRICTION: Status = -10,
    STATUS_ERROR_ILLEGAL_INSTRUCTION: Status = -13,
    STATUS_ERROR_PROCESS_EXITED: Status = -17,
    STATUS_ERROR_INVALID_WAVE_ID: Status = -21,
    STATUS_ERROR_WAVE_NOT_STOPPED: Status = -22,
    STATUS_ERROR_WAVE_STOPPED: Status = -23,
    STATUS_ERROR_WAVE_OUTSTANDING_STOP: Status = -24,
    STATUS_ERROR_DISPLACED_STEPPING_BUFFER_NOT_AVAILABLE: Status = -27,
    STATUS_ERROR_NO_WATCHPOINT_AVAILABLE: Status = -31,
    STATUS_ERROR_MEMORY_ACCESS: Status = -37,
    STATUS_ERROR_REGISTER_NOT_AVAILABLE: Status = -44,

    ARCHITECTURE_INFO_NAME: u32 = 1,
    ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_SIZE: u32 = 5,
    ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION: u32 = 6,
    ARCHITECTURE_INFO_MINIMUM_INSTRUCTION_ALIGNMENT: u32 = 4,
    REGISTER_INFO_NAME: u32 = 2,
    REGISTER_INFO_SIZE: u32 = 3,
    REGISTER_INFO_DWARF: u32 = 5,
    REGISTER_PRESENT: u32 = 1,

    PROCESS_INFO_NOTIFIER: u32 = 1,
    PROGRESS_NORMAL: u32 = 0,
    PROGRESS_NO_FORWARD: u32 = 1,
    WAVE_CREATION_NORMAL: u32 = 0,
    WAVE_CREATION_STOP: u32 = 1,
    MEMORY_PRECISION_NONE: u32 = 0,
    MEMORY_PRECISION_PRECISE: u32 = 1,
    ALU_EXCEPTIONS_PRECISION_NONE: u32 = 0,
    ALU_EXCEPTIONS_PRECISION_PRECISE: u32 = 1,
    CLIENT_PROCESS_INFO_OS_PID: u32 = 1,
    CLIENT_PROCESS_INFO_CORE_STATE: u32 = 2,
    PROCESS_INFO_CORE_STATE: u32 = 7,
    ENDIAN_LITTLE: u32 = 1,

    CODE_OBJECT_INFO_URI_NAME: u32 = 2,
    CODE_OBJECT_INFO_LOAD_ADDRESS: u32 = 3,
    AGENT_INFO_NAME: u32 = 2,
    AGENT_INFO_ARCHITECTURE: u32 = 3,
    AGENT_INFO_STATE: u32 = 4,
    AGENT_INFO_PCI_DOMAIN: u32 = 5,
    AGENT_INFO_PCI_SLOT: u32 = 6,
    AGENT_INFO_EXECUTION_UNIT_COUNT: u32 = 9,
    AGENT_INFO_MAX_WAVES_PER_EXECUTION_UNIT: u32 = 10,
    AGENT_INFO_OS_ID: u32 = 11,
    AGENT_STATE_SUPPORTED: u32 = 1,
    QUEUE_INFO_AGENT: u32 = 1,
    QUEUE_INFO_TYPE: u32 = 4,
    QUEUE_INFO_ADDRESS: u32 = 7,
    QUEUE_INFO_SIZE: u32 = 8,
    QUEUE_INFO_OS_ID: u32 = 9,
    OS_QUEUE_TYPE_HSA_AQL: u32 = 1,

    DISPATCH_INFO_QUEUE: u32 = 1,
    DISPATCH_INFO_OS_QUEUE_PACKET_ID: u32 = 5,
    DISPATCH_INFO_BARRIER: u32 = 6,
    DISPATCH_INFO_ACQUIRE_FENCE: u32 = 7,
    DISPATCH_INFO_RELEASE_FENCE: u32 = 8,
    DISPATCH_INFO_WORKGROUP_SIZES: u32 = 10,
    DISPATCH_INFO_GRID_SIZES: u32 = 11,
    DISPATCH_INFO_KERNEL_CODE_ENTRY_ADDRESS: u32 = 16,
    DISPATCH_BARRIER_PRESENT: u32 = 1,
    DISPATCH_FENCE_SCOPE_NONE: u32 = 0,
    DISPATCH_FENCE_SCOPE_AGENT: u32 = 1,

    WAVE_INFO_STATE: u32 = 1,
    WAVE_INFO_STOP_REASON: u32 = 2,
    WAVE_INFO_WATCHPOINTS: u32 = 3,
    WAVE_INFO_DISPATCH: u32 = 5,
    WAVE_INFO_QUEUE: u32 = 6,
    WAVE_INFO_AGENT: u32 = 7,
    WAVE_INFO_ARCHITECTURE: u32 = 9,
    WAVE_INFO_WORKGROUP_COORD: u32 = 12,
    WAVE_INFO_WAVE_NUMBER_IN_WORKGROUP: u32 = 13,
    WAVE_INFO_LANE_COUNT: u32 = 14,
    WAVE_STATE_STOP: u32 = 3,
    RESUME_MODE_NORMAL: u32 = 0,
    RESUME_MODE_SINGLE_STEP: u32 = 1,

    WAVE_STOP_REASON_BREAKPOINT: u32 = 1 << 0,
    WAVE_STOP_REASON_WATCHPOINT: u32 = 1 << 1,
    WAVE_STOP_REASON_SINGLE_STEP: u32 = 1 << 2,
    WAVE_STOP_REASON_FP_INPUT_DENORMAL: u32 = 1 << 3,
    WAVE_STOP_REASON_FP_DIVIDE_BY_0: u32 = 1 << 4,
    WAVE_STOP_REASON_FP_OVERFLOW: u32 = 1 << 5,
    WAVE_STOP_REASON_FP_UNDERFLOW: u32 = 1 << 6,
    WAVE_STOP_REASON_FP_INEXACT: u32 = 1 << 7,
    WAVE_STOP_REASON_FP_INVALID_OPERATION: u32 = 1 << 8,
    WAVE_STOP_REASON_INT_DIVIDE_BY_0: u32 = 1 << 9,
    WAVE_STOP_REASON_DEBUG_TRAP: u32 = 1 << 10,
    WAVE_STOP_REASON_ASSERT_TRAP: u32 = 1 << 11,
    WAVE_STOP_REASON_TRAP: u32 = 1 << 12,
    WAVE_STOP_REASON_MEMORY_VIOLATION: u32 = 1 << 13,
    WAVE_STOP_REASON_ADDRESS_ERROR: u32 = 1 << 14,
    WAVE_STOP_REASON_ILLEGAL_INSTRUCTION: u32 = 1 << 15,
    WAVE_STOP_REASON_ECC_ERROR: u32 = 1 << 16,
    WAVE_STOP_REASON_FATAL_HALT: u32 = 1 << 17,

    EXCEPTION_WAVE_ABORT: u32 = 1 << 0,
    EXCEPTION_WAVE_TRAP: u32 = 1 << 1,
    EXCEPTION_WAVE_ILLEGAL_INSTRUCTION: u32 = 1 << 3,
    EXCEPTION_WAVE_MEMORY_VIOLATION: u32 = 1 << 4,
    EXCEPTION_WAVE_ADDRESS_ERROR: u32 = 1 << 5,
    WATCHPOINT_KIND_STORE_AND_RMW: u32 = 2,
    WATCHPOINT_INFO_ADDRESS: u32 = 2,
    WATCHPOINT_INFO_SIZE: u32 = 3,

    EVENT_KIND_NONE: u32 = 0,
    EVENT_KIND_WAVE_STOP: u32 = 1,
    EVENT_KIND_WAVE_COMMAND_TERMINATED: u32 = 2,
    EVENT_KIND_CODE_OBJECT_LIST_UPDATED: u32 = 3,
    EVENT_KIND_RUNTIME: u32 = 5,
    EVENT_KIND_QUEUE_ERROR: u32 = 6,
    EVENT_INFO_WAVE: u32 = 3,
    EVENT_INFO_RUNTIME_STATE: u32 = 6,
    EVENT_INFO_QUEUE: u32 = 7,
    RUNTIME_STATE_LOADED_SUCCESS: u32 = 1,
    RUNTIME_STATE_UNLOADED: u32 = 2,
    LOG_LEVEL_FATAL_ERROR: u32 = 1,
    LOG_LEVEL_WARNING: u32 = 2,
    LOG_LEVEL_VERBOSE: u32 = 5,
}

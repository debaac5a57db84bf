//! The debugger's part of `linux/kfd_ioctl.h` and `linux/kfd_sysfs.h`, with the names used there.
#![expect(missing_docs, reason = "the kernel's headers document each field and constant")]

/// A C structure: its name, its size, and each field's name, offset and size.
pub type Layout = (&'static str, usize, &'static [(&'static str, usize, usize)]);

/// A structure of little-endian numbers.
pub trait Structure: Copy + Default {
    /// How the kernel declares it.
    const LAYOUT: Layout;

    /// The structure at the start of `bytes`. A field that they are too short for is zero, since
    /// newer kernels add fields at the end.
    fn read(bytes: &[u8]) -> Self;

    /// Its bytes.
    fn bytes(&self) -> Vec<u8>;
}

macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident = $c_name:literal { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            $(#[$doc])*
            #[repr(C)]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct $name { $(pub $field: $type),* }

            impl Structure for $name {
                const LAYOUT: Layout = ($c_name, size_of::<Self>(), &[
                    $((stringify!($field), std::mem::offset_of!(Self, $field), size_of::<$type>())),*
                ]);

                fn read(bytes: &[u8]) -> Self {
                    Self {$(
                        $field: bytes.get(std::mem::offset_of!(Self, $field)..)
                            .and_then(<[u8]>::first_chunk)
                            .map_or(0, |bytes| <$type>::from_le_bytes(*bytes))
                    ),*}
                }

                fn bytes(&self) -> Vec<u8> {
                    [$(&self.$field.to_le_bytes()[..]),*].concat()
                }
            }
        )*

        /// Every structure here, for comparison with the kernel's header.
        pub const LAYOUTS: &[Layout] = &[$($name::LAYOUT),*];
    };
}

structures! {
    /// The version of the driver's interface.
    Version = "kfd_ioctl_get_version_args" { major_version: u32, minor_version: u32 }
    /// What the program's runtime told the driver when it started.
    RuntimeInfo = "kfd_runtime_info" { r_debug: u64, runtime_state: u32, ttmp_setup: u32 }
    /// One GPU.
    DeviceEntry = "kfd_dbg_device_info_entry" {
        exception_status: u64, lds_base: u64, lds_limit: u64, scratch_base: u64, scratch_limit: u64,
        gpuvm_base: u64, gpuvm_limit: u64, gpu_id: u32, location_id: u32, vendor_id: u32,
        device_id: u32, revision_id: u32, subsystem_vendor_id: u32, subsystem_device_id: u32,
        fw_version: u32, gfx_target_version: u32, simd_count: u32, max_waves_per_simd: u32,
        array_count: u32, simd_arrays_per_engine: u32, num_xcc: u32, capability: u32, debug_prop: u32,
    }
    /// One queue. Each of a GPU's `num_xcc` chips has a context-save area, one after the other.
    QueueEntry = "kfd_queue_snapshot_entry" {
        exception_status: u64, ring_base_address: u64, write_pointer_address: u64,
        read_pointer_address: u64, ctx_save_restore_address: u64, queue_id: u32, gpu_id: u32,
        ring_size: u32, queue_type: u32, ctx_save_restore_area_size: u32, reserved: u32,
    }
    /// The start of a context-save area. The waves' state *ends* at `wave_state_offset`.
    AreaHeader = "kfd_context_save_area_header" {
        control_stack_offset: u32, control_stack_size: u32, wave_state_offset: u32,
        wave_state_size: u32, debug_offset: u32, debug_size: u32,
    }
    /// The start of every debug call. The operation's own structure follows it.
    Call = "kfd_ioctl_dbg_trap_args" { pid: u32, op: u32 }
    Enable = "kfd_ioctl_dbg_trap_enable_args" {
        exception_mask: u64, rinfo_ptr: u64, rinfo_size: u32, dbg_fd: u32,
    }
    SendRuntimeEvent = "kfd_ioctl_dbg_trap_send_runtime_event_args" {
        exception_mask: u64, gpu_id: u32, queue_id: u32,
    }
    SetExceptionsEnabled = "kfd_ioctl_dbg_trap_set_exceptions_enabled_args" { exception_mask: u64 }
    SetLaunchOverride = "kfd_ioctl_dbg_trap_set_wave_launch_override_args" {
        override_mode: u32, enable_mask: u32, support_request_mask: u32, pad: u32,
    }
    SetLaunchMode = "kfd_ioctl_dbg_trap_set_wave_launch_mode_args" { launch_mode: u32, pad: u32 }
    SuspendQueues = "kfd_ioctl_dbg_trap_suspend_queues_args" {
        exception_mask: u64, queue_array_ptr: u64, num_queues: u32, grace_period: u32,
    }
    ResumeQueues = "kfd_ioctl_dbg_trap_resume_queues_args" {
        queue_array_ptr: u64, num_queues: u32, pad: u32,
    }
    SetAddressWatch = "kfd_ioctl_dbg_trap_set_node_address_watch_args" {
        address: u64, mode: u32, mask: u32, gpu_id: u32, id: u32,
    }
    ClearAddressWatch = "kfd_ioctl_dbg_trap_clear_node_address_watch_args" { gpu_id: u32, id: u32 }
    SetFlags = "kfd_ioctl_dbg_trap_set_flags_args" { flags: u32, pad: u32 }
    QueryDebugEvent = "kfd_ioctl_dbg_trap_query_debug_event_args" {
        exception_mask: u64, gpu_id: u32, queue_id: u32,
    }
    QueryExceptionInfo = "kfd_ioctl_dbg_trap_query_exception_info_args" {
        info_ptr: u64, info_size: u32, source_id: u32, exception_code: u32, clear_exception: u32,
    }
    QueueSnapshot = "kfd_ioctl_dbg_trap_queue_snapshot_args" {
        exception_mask: u64, snapshot_buf_ptr: u64, num_queues: u32, entry_size: u32,
    }
    DeviceSnapshot = "kfd_ioctl_dbg_trap_device_snapshot_args" {
        exception_mask: u64, snapshot_buf_ptr: u64, num_devices: u32, entry_size: u32,
    }
}

/// The size of a [`Call`] with the largest operation.
pub const CALL_SIZE: usize = 32;

macro_rules! constants {
    ($($name:ident = $value:expr),* $(,)?) => {
        $(pub const $name: u32 = $value;)*

        /// Every constant here, for comparison with the kernel's header.
        pub const CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    AMDKFD_IOC_GET_VERSION = 0x8008_4b01,
    AMDKFD_IOC_DBG_TRAP = 0xc000_4b26 | (CALL_SIZE as u32) << 16,

    KFD_IOC_DBG_TRAP_ENABLE = 0,
    KFD_IOC_DBG_TRAP_DISABLE = 1,
    KFD_IOC_DBG_TRAP_SEND_RUNTIME_EVENT = 2,
    KFD_IOC_DBG_TRAP_SET_EXCEPTIONS_ENABLED = 3,
    KFD_IOC_DBG_TRAP_SET_WAVE_LAUNCH_OVERRIDE = 4,
    KFD_IOC_DBG_TRAP_SET_WAVE_LAUNCH_MODE = 5,
    KFD_IOC_DBG_TRAP_SUSPEND_QUEUES = 6,
    KFD_IOC_DBG_TRAP_RESUME_QUEUES = 7,
    KFD_IOC_DBG_TRAP_SET_NODE_ADDRESS_WATCH = 8,
    KFD_IOC_DBG_TRAP_CLEAR_NODE_ADDRESS_WATCH = 9,
    KFD_IOC_DBG_TRAP_SET_FLAGS = 10,
    KFD_IOC_DBG_TRAP_QUERY_DEBUG_EVENT = 11,
    KFD_IOC_DBG_TRAP_QUERY_EXCEPTION_INFO = 12,
    KFD_IOC_DBG_TRAP_GET_QUEUE_SNAPSHOT = 13,
    KFD_IOC_DBG_TRAP_GET_DEVICE_SNAPSHOT = 14,

    EC_QUEUE_WAVE_ABORT = 1,
    EC_QUEUE_WAVE_TRAP = 2,
    EC_QUEUE_WAVE_MATH_ERROR = 3,
    EC_QUEUE_WAVE_ILLEGAL_INSTRUCTION = 4,
    EC_QUEUE_WAVE_MEMORY_VIOLATION = 5,
    EC_QUEUE_WAVE_APERTURE_VIOLATION = 6,
    EC_QUEUE_NEW = 31,
    EC_PROCESS_RUNTIME = 48,

    DEBUG_RUNTIME_STATE_DISABLED = 0,
    DEBUG_RUNTIME_STATE_ENABLED = 1,
    KFD_IOC_QUEUE_TYPE_COMPUTE_AQL = 2,
    KFD_DBG_QUEUE_INVALID_MASK = 1 << 31,
    KFD_DBG_TRAP_WAVE_LAUNCH_MODE_NORMAL = 0,
    KFD_DBG_TRAP_WAVE_LAUNCH_MODE_HALT = 1,
    KFD_DBG_TRAP_MASK_DBG_ADDRESS_WATCH = 128,
    KFD_DBG_TRAP_ADDRESS_WATCH_MODE_NONREAD = 1,
    KFD_DBG_TRAP_FLAG_SINGLE_MEM_OP = 1,

    HSA_CAP_WATCH_POINTS_SUPPORTED = 0x80,
    HSA_CAP_WATCH_POINTS_TOTALBITS_SHIFT = 8,
    HSA_CAP_TRAP_DEBUG_SUPPORT = 0x8000,
    HSA_CAP_TRAP_DEBUG_WAVE_LAUNCH_TRAP_OVERRIDE_SUPPORTED = 0x1_0000,
    HSA_CAP_TRAP_DEBUG_WAVE_LAUNCH_MODE_SUPPORTED = 0x2_0000,
    HSA_CAP_TRAP_DEBUG_PRECISE_MEMORY_OPERATIONS_SUPPORTED = 0x4_0000,
    HSA_CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED = 0x2000_0000,
    HSA_CAP_TRAP_DEBUG_PRECISE_ALU_OPERATIONS_SUPPORTED = 0x4000_0000,
    HSA_DBG_WATCH_ADDR_MASK_HI_BIT_SHIFT = 4,
    HSA_DBG_DISPATCH_INFO_ALWAYS_VALID = 0x400,
}

/// The bit of an `EC_` code in a mask of exceptions.
pub const fn exception_bit(code: u32) -> u64 {
    1 << (code - 1)
}

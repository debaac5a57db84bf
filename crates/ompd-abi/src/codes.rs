//! The standard's enumerations.

macro_rules! enumeration {
    ($(#[$doc:meta])* $name:ident($number:ty), $prefix:literal { $($constant:ident = $value:literal,)* }) => {
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub $number);

        impl $name {
            $(
                #[doc = concat!("`", $prefix, stringify!($constant), "`, in the standard's case.")]
                pub const $constant: Self = Self($value);
            )*

            /// Every value that the standard names.
            pub const ALL: &[Self] = &[$(Self::$constant),*];
            /// What the standard's names begin with.
            pub const PREFIX: &str = $prefix;

            /// Its name after the prefix, in lower case.
            pub fn name(self) -> Option<String> {
                match self {
                    $(Self::$constant => Some(stringify!($constant).to_lowercase()),)*
                    _ => None,
                }
            }
        }
    };
}

enumeration! {
    /// `ompd_rc_t`: how a call went.
    Rc(u32), "ompd_rc_" {
        OK = 0,
        UNAVAILABLE = 1,
        STALE_HANDLE = 2,
        BAD_INPUT = 3,
        ERROR = 4,
        UNSUPPORTED = 5,
        NEEDS_STATE_TRACKING = 6,
        INCOMPATIBLE = 7,
        DEVICE_READ_ERROR = 8,
        DEVICE_WRITE_ERROR = 9,
        NOMEM = 10,
        INCOMPLETE = 11,
        CALLBACK_ERROR = 12,
    }
}

impl Rc {
    /// Success as `Ok`, and any other code as the error.
    pub fn result(self) -> Result<(), Self> {
        if self == Self::OK { Ok(()) } else { Err(self) }
    }
}

enumeration! {
    /// `ompd_scope_t`: what a control variable belongs to.
    Scope(u32), "ompd_scope_" {
        GLOBAL = 1,
        ADDRESS_SPACE = 2,
        THREAD = 3,
        PARALLEL = 4,
        IMPLICIT_TASK = 5,
        TASK = 6,
    }
}

enumeration! {
    /// `ompt_state_t`: what a thread is doing. An enumeration of states starts from the first.
    State(i64), "ompt_state_" {
        UNDEFINED = 0x102,
        WORK_SERIAL = 0x000,
        WORK_PARALLEL = 0x001,
        WORK_REDUCTION = 0x002,
        WAIT_BARRIER = 0x010,
        WAIT_BARRIER_IMPLICIT_PARALLEL = 0x011,
        WAIT_BARRIER_IMPLICIT_WORKSHARE = 0x012,
        WAIT_BARRIER_IMPLICIT = 0x013,
        WAIT_BARRIER_EXPLICIT = 0x014,
        WAIT_BARRIER_IMPLEMENTATION = 0x015,
        WAIT_BARRIER_TEAMS = 0x016,
        WAIT_TASKWAIT = 0x020,
        WAIT_TASKGROUP = 0x021,
        WAIT_MUTEX = 0x040,
        WAIT_LOCK = 0x041,
        WAIT_CRITICAL = 0x042,
        WAIT_ATOMIC = 0x043,
        WAIT_ORDERED = 0x044,
        WAIT_TARGET = 0x080,
        WAIT_TARGET_MAP = 0x081,
        WAIT_TARGET_UPDATE = 0x082,
        IDLE = 0x100,
        OVERHEAD = 0x101,
    }
}

enumeration! {
    /// `ompd_thread_id_t`: the kind of a native thread id.
    ThreadIdKind(u64), "OMPD_THREAD_ID_" {
        PTHREAD = 0,
        LWP = 1,
    }
}

//! The conventions of HSA's C interface.

use std::ffi::c_void;
use std::fmt::Display;
use std::io::Write;

use hsa_wire::Status;

use crate::runtime::Runtime;

pub type Result<T = ()> = std::result::Result<T, Status>;

/// Runs the body of an exported function that needs a started runtime.
pub fn call(body: impl FnOnce(&'static Runtime) -> Result) -> Status {
    Runtime::in_use().ok_or(Status::NOT_INITIALIZED).and_then(body).err().unwrap_or(Status::SUCCESS)
}

/// Exports a function under `name` with each suffix for a memory order. It gives the strongest.
macro_rules! in_every_order {
    ($($name:literal $parameters:tt -> $result:ty $body:block)*) => {$(
        $crate::abi::in_every_order!(@each $name $parameters $result, $body
            "relaxed" "acquire" "release" "acq_rel" "scacquire" "screlease" "scacq_screl");
    )*};
    (@each $name:literal $parameters:tt $result:ty, $body:block $($order:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!($name, "_", $order))]
            extern "C" fn exported $parameters -> $result $body
        };
    )*};
}
pub(crate) use in_every_order;

/// The `count` items that the caller of an exported function passed at `first`.
///
/// # Safety
///
/// Unless it is null, `first` points at so many items, which last for `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(Status::INVALID_ARGUMENT),
        // SAFETY: the caller vouches for the items.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count as usize) }),
    }
}

/// Refuses an argument of which `is_valid` does not hold.
pub fn require(is_valid: bool) -> Result {
    if is_valid { Ok(()) } else { Err(Status::INVALID_ARGUMENT) }
}

/// Whether HSA or AMD has given this number to an extension.
pub fn is_extension(number: u16) -> bool {
    matches!(number, 0..=3 | 0x200..=0x203)
}

/// Tells the user something, on the program's standard error.
pub fn say(text: impl Display) {
    // There is nowhere else to report that standard error is closed.
    let _ = std::io::stderr().write_all(format!("wavebreak: {text}\n").as_bytes());
}

/// Says that `function` does not know `attribute`, and gives the error for that.
pub fn unknown_attribute(function: &str, attribute: u32) -> Result {
    say(format_args!("the simulated GPU does not implement {function} attribute {attribute:#x}"));
    Err(Status::INVALID_ARGUMENT)
}

/// A pointer through which the caller receives a result. Only C code can make one.
#[repr(transparent)]
pub struct Out<T = c_void>(*mut T);

impl<T> Out<T> {
    /// Stores the result.
    pub fn set(self, value: T) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_ARGUMENT);
        }
        // SAFETY: the caller of the exported function passed room for this result.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// Whether the caller has given room for the result.
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    /// Stores a result that the caller may decline, by passing null.
    pub fn offer(self, value: T) -> Result {
        if self.is_wanted() { self.set(value) } else { Ok(()) }
    }
}

impl Out {
    /// Stores an attribute's value, which must have the type that the specification gives it.
    pub fn put<T>(self, value: T) -> Result {
        Out(self.0.cast()).set(value)
    }

    /// Stores `text`, padded with zeros or cut to `size` bytes.
    pub fn put_text(self, text: &str, size: usize) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_ARGUMENT);
        }
        let bytes = text.bytes().chain(std::iter::repeat(0)).take(size);
        (0..)
            .zip(bytes)
            .try_for_each(|(at, byte)| Out(self.0.cast::<u8>().wrapping_add(at)).set(byte))
    }
}

/// Calls `visit` on each handle until it returns anything but success.
pub fn iterate(
    handles: impl IntoIterator<Item = u64>,
    mut visit: impl FnMut(u64) -> Status,
) -> Result {
    handles
        .into_iter()
        .map(&mut visit)
        .find(|&status| status != Status::SUCCESS)
        .map_or(Ok(()), Err)
}

/// The callback of an iteration over handles.
pub type Visitor = Option<extern "C" fn(u64, *mut c_void) -> Status>;

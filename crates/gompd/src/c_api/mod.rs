//! The functions of OMPD 5.1. The standard documents them.
//!
//! # Safety
//!
//! A handle may be any value. Every other pointer is null, or valid for what the standard says
//! about that argument.
#![allow(unsafe_code)]

/// Defines exported functions whose bodies return a `Result`, and from which no panic escapes.
macro_rules! exports {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[doc = concat!("The standard's `", stringify!($name), "`.\n\n# Safety\n\nSee [the module](crate::c_api).")]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> Rc {
            let call = std::panic::AssertUnwindSafe(|| -> Result<()> { $body });
            std::panic::catch_unwind(call).unwrap_or(Err(Rc::ERROR)).err().unwrap_or(Rc::OK)
        }
    )*};
}

mod handles;
mod inquiry;
mod navigation;
mod setup;
mod tool;

pub use inquiry::*;
pub use navigation::*;
pub use setup::*;

/// Where the tool wants a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> From<&mut T> for Out<T> {
    fn from(place: &mut T) -> Self {
        Self(place)
    }
}

impl<T> Out<T> {
    fn check(&self) -> crate::Result<()> {
        if self.0.is_null() { Err(ompd_abi::Rc::BAD_INPUT) } else { Ok(()) }
    }

    /// `value` is not asked for unless it can be stored, so that nothing leaks.
    fn set(&self, value: impl FnOnce() -> crate::Result<T>) -> crate::Result<()> {
        self.check()?;
        let value = value()?;
        // SAFETY: only the exported functions get here, whose callers vouch for their pointers.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

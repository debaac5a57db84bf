//! What a device may ask back of the debugger.

/// The host side of the process that a device belongs to. Its methods may be called during any
/// request to the device, and while it attaches or is dropped, so they must not use the device.
pub trait Host {
    /// The process's id.
    fn pid(&self) -> i32;
    /// Fills `buffer` from the process's own memory, or refuses.
    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> bool;
    /// Writes the process's own memory, or refuses.
    fn write_memory(&self, address: u64, bytes: &[u8]) -> bool;
    /// Has every host thread that comes to `address` reported to
    /// [`host_breakpoint_hit`](crate::Device::host_breakpoint_hit), or refuses.
    fn insert_breakpoint(&self, address: u64) -> bool;
    /// Ends that.
    fn remove_breakpoint(&self, address: u64);
}

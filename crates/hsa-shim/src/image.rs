//! The image extension, of which there are only the attributes.
//!
//! HIP refuses `hipMallocPitch` and `hipMalloc3D`, which allocate plain memory, on a GPU that
//! reports no images. The functions that make an image or a sampler are among the missing ones.

use std::ops::RangeInclusive;

use crate::abi::{Out, Result};
use crate::runtime::Runtime;

/// The extension's number.
pub const EXTENSION: u16 = 1;
/// Its additions to an agent's attributes.
pub const ATTRIBUTES: RangeInclusive<u32> = 0x3000..=0x300c;

/// The least limits that HSA allows. AMD's runtime gives 32-bit numbers, whatever its header says.
pub fn agent_info(runtime: &Runtime, attribute: u32, value: Out) -> Result {
    const SIZE_1D: u32 = 0x3000;
    const SIZE_1D_ARRAY: u32 = 0x3001;
    const SIZE_1D_BUFFER: u32 = 0x3002;
    const SIZE_3D: u32 = 0x3007;
    const LAYERS: u32 = 0x3008;
    const READ_ONLY_IMAGES: u32 = 0x3009;
    const WRITABLE_IMAGES: u32 = 0x300a;
    const SAMPLERS: u32 = 0x300b;
    const PITCH_ALIGNMENT: u32 = 0x300c;
    match attribute {
        SIZE_1D | SIZE_1D_ARRAY => value.put(16384u32),
        SIZE_1D_BUFFER => value.put(65536u32),
        SIZE_3D => value.put([2048u32; 3]),
        LAYERS => value.put(2048u32),
        READ_ONLY_IMAGES => value.put(128u32),
        // By this number HIP decides whether there are images, and so whether to build their kernels.
        WRITABLE_IMAGES => value.put(if runtime.claims_images { 64u32 } else { 0 }),
        SAMPLERS => value.put(16u32),
        PITCH_ALIGNMENT => value.put(256u32),
        // The sizes of the four kinds of 2D image.
        _ => value.put([16384u32; 2]),
    }
}

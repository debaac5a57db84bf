//! Reading and writing memory, on the host or through a wave.

use std::fmt;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use engine::{Engine, ThreadId};
use eval::{Context, Value};
use serde::Deserialize;
use serde_json::json;
use symbols::{AddressSpace, LoadedModule, ThreadView};

use crate::handles::FrameAt;
use crate::protocol::{Result, bail, error, parse_address};
use crate::session::Session;
use crate::threads;
use crate::variables::View;

const MAX_READ: usize = 1 << 20;
const PAGE: u64 = 4096;

/// A `memoryReference`: `ADDRESS`, or in a wave `ADDRESS@THREAD.LANE.SPACE`.
#[derive(Clone, Copy)]
pub struct Reference {
    space: AddressSpace,
    pub address: u64,
    /// The wave's id for the editor, and a lane.
    viewer: Option<(u32, u32)>,
}

impl Reference {
    /// Where a pointer of the selected frame points, or where any other value is.
    pub fn of(engine: &mut Engine, value: &Value) -> Option<Self> {
        let (space, address) = match value.ty().is_pointer() {
            true => value.as_address(&engine.context()).ok()?,
            false => value.address()?,
        };
        let wave =
            engine.selected_frame().ok().and_then(|it| it.thread()).filter(|id| id.is_wave());
        let viewer =
            wave.and_then(|id| Some((engine.global_thread_number(id)?, engine.current_lane(id))));
        Some(Self { space, address, viewer })
    }

    pub fn parse(text: &str, offset: Option<i64>) -> Result<Self> {
        let (address, viewer) = text.split_once('@').unzip();
        let address =
            parse_address(address.unwrap_or(text))?.wrapping_add_signed(offset.unwrap_or(0));
        let Some(viewer) = viewer else {
            return Ok(Self { space: AddressSpace::GLOBAL, address, viewer: None });
        };
        let numbers: Vec<Option<u32>> = viewer.split('.').map(|it| it.parse().ok()).collect();
        let [Some(wave), Some(lane), Some(space)] = numbers[..] else {
            bail!("\"{text}\" is not a memory reference.");
        };
        Ok(Self { space: AddressSpace(space), address, viewer: Some((wave, lane)) })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#x}", self.address)?;
        self.viewer.iter().try_for_each(|(wave, lane)| write!(f, "@{wave}.{lane}.{}", self.space.0))
    }
}

/// The GPU code object that holds `address`, or else the executable or library.
pub fn module_at(engine: &Engine, address: u64) -> Option<LoadedModule> {
    let sides = [true, false].map(|on_gpu| engine.selected_inferior().modules_for(on_gpu));
    sides.into_iter().find_map(|side| LoadedModule::holding(side, address)).cloned()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadMemory {
    memory_reference: String,
    offset: Option<i64>,
    count: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteMemory {
    memory_reference: String,
    offset: Option<i64>,
    data: String,
    #[serde(default)]
    allow_partial: bool,
}

impl Session {
    /// A bare address is a wave's to see if it is in GPU code, or if the host cannot read it.
    pub fn view_of(&mut self, reference: Reference) -> Result<View> {
        let innermost = |thread| FrameAt { thread, level: 0 };
        let focus = self.focus;
        let engine = self.engine();
        if let Some((id, lane)) = reference.viewer {
            let thread = threads::find(engine, id.into())?;
            if engine.wave(thread).is_none_or(|wave| lane >= wave.lanes) {
                bail!("Thread {id} has no lane {lane}.");
            }
            return Ok(View { frame: Some(innermost(thread)), lane: Some(lane) });
        }
        let inferior = engine.selected_inferior();
        let is_on_gpu = match module_at(engine, reference.address) {
            Some(loaded) => loaded.module.gpu_name().is_some(),
            None => inferior.read_memory(reference.address, &mut [0]).is_err(),
        };
        let own = |id: &ThreadId| id.inferior == inferior.number;
        let threads: Vec<_> = focus.into_iter().chain(engine.threads()).filter(own).collect();
        let thread = threads.iter().find(|id| id.is_wave() == is_on_gpu).or(threads.first());
        Ok(View { frame: thread.copied().map(innermost), lane: None })
    }

    pub fn read_memory(&mut self, wanted: ReadMemory) -> Result {
        if wanted.count > MAX_READ {
            bail!("At most {MAX_READ} bytes can be read at once.");
        }
        let reference = Reference::parse(&wanted.memory_reference, wanted.offset)?;
        let view = self.view_of(reference)?;
        let (bytes, gap) = self.in_view(view, |engine, _| {
            let bytes = readable(engine, reference, wanted.count);
            let address = reference.address.wrapping_add(bytes.len() as u64);
            let gap =
                unreadable(engine, Reference { address, ..reference }, wanted.count - bytes.len());
            Ok((bytes, gap))
        })?;
        Ok(json!({
            "address": format!("{:#x}", reference.address),
            "data": BASE64_STANDARD.encode(&bytes),
            "unreadableBytes": gap,
        }))
    }

    /// Unless the editor allows a part, it writes nothing if some of the range is not there.
    pub fn write_memory(&mut self, change: WriteMemory) -> Result {
        let bytes = BASE64_STANDARD.decode(&change.data);
        let mut bytes = bytes.map_err(|cause| error!("The data is not base64: {cause}"))?;
        let reference = Reference::parse(&change.memory_reference, change.offset)?;
        let view = self.view_of(reference)?;
        self.in_view(view, |engine, _| {
            if change.allow_partial {
                bytes.truncate(readable(engine, reference, bytes.len()).len());
            }
            let (context, Reference { space, address, .. }) = (engine.context(), reference);
            let probe = context.read_memory(space, address, &mut vec![0; bytes.len()]);
            probe.map_err(eval::Error::from)?;
            Ok(context.write_memory(space, address, &bytes)?)
        })?;
        self.invalidate_variables();
        Ok(json!({"offset": change.offset.unwrap_or(0), "bytesWritten": bytes.len()}))
    }
}

/// How far it is from `reference` to the next page that can be read, or `count` if that is less.
fn unreadable(engine: &mut Engine, reference: Reference, count: usize) -> usize {
    let Reference { space, address, .. } = reference;
    let mut pages = ((PAGE - address % PAGE) as usize..count).step_by(PAGE as usize);
    let context = engine.context();
    let is_readable = |&distance: &usize| {
        context.read_memory(space, address.wrapping_add(distance as u64), &mut [0]).is_ok()
    };
    pages.find(is_readable).unwrap_or(count)
}

/// The bytes at `reference`, up to `count` or the first that cannot be read.
fn readable(engine: &mut Engine, reference: Reference, count: usize) -> Vec<u8> {
    let (context, mut bytes, mut step) = (engine.context(), Vec::new(), count);
    while step > 0 {
        let (address, mut piece) =
            (reference.address.checked_add(bytes.len() as u64), vec![0; step]);
        match address.map(|address| context.read_memory(reference.space, address, &mut piece)) {
            Some(Ok(())) => bytes.extend(piece),
            _ => step /= 2,
        }
        step = step.min(count - bytes.len());
    }
    bytes
}

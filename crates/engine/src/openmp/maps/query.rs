//! Answers questions about mappings while the program is stopped.

use eval::ObjectShape;
use runtimes::device::{directive_line, kernel_named_by};
use runtimes::maps::{Chunk, Function};

use super::names::{CallSite, is_programs, likely_holding, line_of_call, surely_holding};
use super::{EVERYTHING, Lifetime, Mapped, Origin, Tracker, Variable};
use crate::error::bail;
use crate::{Engine, Error, Result, StackFrame, ThreadId};

/// How many frames of one thread, and of all, are searched for names.
const MAX_DEPTH: usize = 48;
const MAX_FRAMES: usize = 256;

impl Engine {
    /// What an inferior has on its GPUs: the mappings by host address, and then the allocations.
    pub fn mapped(&mut self, number: u32) -> Result<Vec<Mapped>> {
        self.select_mapped(number, |tracker| tracker.ledger.live().cloned().collect())
    }

    /// What holds a device address, or else what held it last.
    pub fn mapped_at(&mut self, number: u32, address: u64) -> Option<Mapped> {
        self.find_mapped(number, |it| it.addresses.contains(&address))
    }

    /// What holds a copy of a host address, or else what held one last.
    pub(crate) fn mapped_from(&mut self, number: u32, address: u64) -> Option<Mapped> {
        self.find_mapped(number, |it| it.host.as_ref().is_some_and(|host| host.contains(&address)))
    }

    /// The one that a device address is nearest to, among those that live or those that have ended.
    pub fn mapped_near(&mut self, number: u32, address: u64, has_ended: bool) -> Option<Mapped> {
        let nearest = |Tracker { ledger, .. }: &Tracker| {
            let all = ledger.live().chain(ledger.ended()).filter(|it| it.has_ended == has_ended);
            Vec::from_iter(all.min_by_key(|it| it.distance(address)).cloned())
        };
        self.select_mapped(number, nearest).ok()?.pop()
    }

    /// The one with this number.
    pub fn mapped_numbered(&mut self, number: u32, id: u64) -> Option<Mapped> {
        self.find_mapped(number, |it| it.id == id)
    }

    /// Whether what a mapping is a copy of has all its bits clear now, or all set.
    pub fn has_cleared_original(&self, number: u32, mapped: &Mapped) -> bool {
        const PIECE: u64 = 1 << 16;
        let (Some(host), Some(inferior)) = (&mapped.host, self.inferiors.get(&number)) else {
            return false;
        };
        let is_filled = |fill: u8| {
            host.clone().step_by(PIECE as usize).all(|start| {
                let mut bytes = vec![0; PIECE.min(host.end - start) as usize];
                inferior.read_memory(start, &mut bytes).is_ok()
                    && bytes.iter().all(|&byte| byte == fill)
            })
        };
        is_filled(0) || is_filled(u8::MAX)
    }

    /// Whether the host has freed what a mapping is a copy of.
    pub fn has_lost_original(&self, number: u32, mapped: &Mapped) -> bool {
        mapped
            .chunk
            .zip(self.inferiors.get(&number))
            .is_some_and(|(chunk, inferior)| chunk.is_gone(inferior))
    }

    fn find_mapped(&mut self, number: u32, is_wanted: impl Fn(&Mapped) -> bool) -> Option<Mapped> {
        let first = |Tracker { ledger, .. }: &Tracker| {
            Vec::from_iter(ledger.live().chain(ledger.ended()).find(|it| is_wanted(it)).cloned())
        };
        self.select_mapped(number, first).ok()?.pop()
    }

    fn select_mapped(
        &mut self,
        number: u32,
        select: impl FnOnce(&Tracker) -> Vec<Mapped>,
    ) -> Result<Vec<Mapped>> {
        self.inferior(number)?.pid().ok_or(Error::NotRunning)?;
        self.with_tracker(number, |engine, tracker| {
            let inferior = &engine.inferiors[&number];
            tracker.find_tables(inferior);
            if tracker.tables.iter().any(|(_, tables)| tables.is_none()) {
                bail!(
                    "Cannot find the table of mappings in this version of the program's OpenMP \
                     runtime."
                );
            }
            tracker.ledger.take_in(&EVERYTHING, &tracker.read_running(inferior, &EVERYTHING, 1));
            tracker.update_labels(inferior);
            let saw_all = inferior.is_live() && inferior.gpu().is_ok() && !tracker.ledger.has_gaps;
            let mut selected = select(tracker);
            if saw_all {
                engine.credit_launch(number, &mut selected);
            }
            engine.name_from_stacks(number, &mut selected);
            Ok(selected)
        })
    }

    /// What no data construct has mapped is the doing of the one launch that is under way.
    fn credit_launch(&mut self, number: u32, all: &mut [Mapped]) {
        let is_open = |it: &&mut Mapped| {
            it.origin.is_none() && !it.has_ended && matches!(it.lifetime, Lifetime::Counted(_))
        };
        let open: Vec<&mut Mapped> = all.iter_mut().filter(is_open).collect();
        let Some((thread, mut site)) =
            (!open.is_empty()).then(|| self.only_launch(number)).flatten()
        else {
            return;
        };
        let hosts: Vec<_> = open.iter().filter_map(|it| it.host.clone()).collect();
        for (mapped, variable) in open.into_iter().zip(site.search(self, thread, &hosts)) {
            (mapped.origin, mapped.variable) = (Some(site.origin.clone()), variable);
        }
    }

    /// The construct whose kernel runs, if no other can be meant.
    pub fn launch_under_way(&mut self, number: u32) -> Option<Origin> {
        Some(Origin::clone(&self.only_launch(number)?.1.origin))
    }

    fn only_launch(&mut self, number: u32) -> Option<(ThreadId, CallSite)> {
        let mut functions = self.inferior(number).ok()?.mapping_functions();
        functions.retain(|(_, function)| function.launches());
        let launch_of = |thread: ThreadId| -> Option<(ThreadId, Function, StackFrame)> {
            let mut frames = self.physical_frames(thread).take(MAX_DEPTH);
            let function = frames.find_map(|it| {
                let start = it.frame.module()?.to_loaded(it.frame.symbol()?.address);
                functions.iter().find(|(address, _)| *address == start)
            })?;
            Some((thread, function.1, frames.find(is_programs)?))
        };
        let launches: Vec<_> =
            self.threads.on_host(number).into_iter().filter_map(|(id, _)| launch_of(id)).collect();
        let dispatches = self.gpu(number).ok()?.device().dispatches().ok()?.len();
        let [(thread, function, caller)] = &launches[..] else { return None };
        // clang's kernel is named after the directive's line, which the call need not be on.
        let line = || {
            let call = self.call_in(number, &caller.frame)?;
            let passed =
                self.address_passed(number, call, |name| kernel_named_by(name).is_some())?;
            directive_line(kernel_named_by(&self.symbol_around(number, passed)?.0.name)?)
        };
        let source = line_of_call(caller, line());
        (dispatches <= 1).then(|| (*thread, CallSite::new(self, *function, Some(caller), source)))
    }

    /// The program's frames with debug information on the host, the selected thread's first.
    fn program_frames(&self, number: u32) -> Vec<StackFrame> {
        let mut threads = self.threads.on_host(number);
        threads.sort_by_key(|(id, _)| Some(*id) != self.selection.thread);
        let frames =
            threads.into_iter().flat_map(|(id, _)| self.physical_frames(id).take(MAX_DEPTH));
        frames
            .filter(|it| is_programs(it) && it.frame.function().is_some())
            .take(MAX_FRAMES)
            .collect()
    }

    /// What those frames have, each first with what its line and `text` mention.
    fn shapes_on_stacks(&mut self, number: u32, text: &str) -> Vec<ObjectShape> {
        let mut shapes = Vec::new();
        for frame in self.program_frames(number) {
            let context = self.context_of(&frame);
            shapes.extend(eval::shapes_in_text(&context, text));
            shapes.extend(eval::shapes_in_frame(&context));
        }
        shapes
    }

    fn name_from_stacks(&mut self, number: u32, all: &mut [Mapped]) {
        /// Each is held against every shape.
        const MAX_NAMELESS: usize = 1 << 12;
        let mut nameless: Vec<&mut Mapped> =
            all.iter_mut().filter(|it| it.variable.is_none()).take(MAX_NAMELESS).collect();
        for mapped in &mut nameless {
            let Some(host) = &mapped.host else { continue };
            if let Some((shapes, name)) = self.global_at(number, host.start) {
                mapped.variable = surely_holding(&shapes, host);
                mapped.text.get_or_insert(name);
            }
        }
        // Host memory may be something else by now.
        nameless.retain(|it| it.variable.is_none() && !(it.has_ended && it.host.is_some()));
        let mut sources: Vec<_> =
            nameless.iter().filter_map(|it| it.origin.as_ref()?.source.clone()).collect();
        sources.dedup();
        let lines = sources.iter().take(MAX_FRAMES).filter_map(|it| self.sources.line(it));
        let text = Vec::from_iter(lines.chain(nameless.iter().filter_map(|it| it.text.clone())))
            .join("\n");
        let shapes =
            if nameless.is_empty() { Vec::new() } else { self.shapes_on_stacks(number, &text) };
        let inferior = &self.inferiors[&number];
        // With no directive to go by, only a block of the heap ties a section to a pointer.
        let is_in_block = |it: &Variable| Chunk::at(inferior, it.shape.start).is_some();
        for mapped in nameless {
            mapped.variable = match &mapped.host {
                Some(host) => surely_holding(&shapes, host)
                    .or_else(|| likely_holding(inferior, &shapes, host).filter(is_in_block)),
                None => (shapes.iter().find(|it| it.start == mapped.addresses.start))
                    .map(|shape| Variable { shape: shape.clone(), offset: 0 }),
            };
        }
    }

    /// What the variables that `text` mentions are in the first host frame of a wave's logical stack,
    /// and then what that frame's other variables are.
    pub fn shapes_at_launch(
        &mut self,
        wave: ThreadId,
        text: &str,
    ) -> (Vec<ObjectShape>, Vec<ObjectShape>) {
        let launcher = self.frames(wave).take(MAX_FRAMES).find(|it| !it.viewpoint.is_wave());
        let Some(launcher) = launcher else {
            return Default::default();
        };
        let context = self.context_of(&launcher);
        (eval::shapes_in_text(&context, text), eval::shapes_in_frame(&context))
    }

    /// The one among `shapes` that a host address is in, or seems to be.
    pub fn variable_at(
        &self,
        number: u32,
        shapes: &[ObjectShape],
        address: u64,
    ) -> Option<Variable> {
        let host = address..address.checked_add(1)?;
        let pointers = likely_holding(self.inferiors.get(&number)?, shapes, &host);
        pointers.or_else(|| surely_holding(shapes, &host))
    }
}

//! Sends a thread somewhere else without running it: `jump` and `return`.

use eval::Expression;
use host::Register;
use symbols::FrameKind;
use symbols::register::PC;

use crate::error::{bail, error};
use crate::{Engine, Place, Result};

impl Engine {
    /// Moves the selected thread's pc to a place.
    pub fn move_to(&mut self, place: &Place) -> Result<()> {
        let thread = self.thread_to_resume()?;
        let mut locations = self.locate(place)?;
        locations.retain(|location| location.gpu().is_some() == thread.is_wave());
        let [address] =
            locations.iter().filter_map(|location| location.address).collect::<Vec<_>>()[..]
        else {
            bail!("{place} is not one address that this thread can run. Use \"jump *ADDRESS\".");
        };
        self.threads.get_mut(thread)?.standing.hidden_frames = 0;
        self.select_thread(thread);
        self.write_register(thread.into(), PC, &address.to_le_bytes())
    }

    /// Makes the selected frame and those inside it return at once, with `result` if it is given.
    pub fn force_return(&mut self, result: Option<&Expression>) -> Result<()> {
        let (thread, selected) = (self.thread_to_resume()?, self.selected_frame()?);
        if thread.is_wave() || selected.frame.kind() == FrameKind::Inlined {
            bail!("Can not force return from an inlined function or on the GPU.");
        }
        let own = self.find_frame(thread, selected.frame.id());
        let caller = own.and_then(|own| self.return_frame(thread, own.level));
        let caller =
            caller.ok_or_else(|| error!("The selected frame has no caller in this thread."))?;

        let mut registers = self.view(thread).host_registers(true)?;
        let mut changes = Vec::new();
        for register in (0..=PC).filter_map(Register::with_dwarf_number) {
            let value = register
                .dwarf
                .map(|number| caller.frame.register(&self.view(caller.viewpoint), number));
            changes.extend(value.and_then(Result::ok).map(|bytes| (register, bytes)));
        }
        if let Some(result) = result {
            let function = selected.frame.function();
            let function = function.ok_or_else(|| {
                error!("Return value type not available for selected stack frame.")
            })?;
            let placed =
                result.as_result_of(function.die(), &self.context_of(&selected))?.into_iter();
            changes
                .extend(placed.filter_map(|(name, bytes)| Some((Register::named(name)?, bytes))));
        }
        for (register, bytes) in changes {
            register.write(&mut registers, 0, &bytes);
        }
        self.set_host_registers(thread, &registers)?;
        self.select_thread(thread);
        self.hide_entered_frames(thread, |_| true)
    }
}

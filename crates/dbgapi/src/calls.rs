//! Makes up for the library's single step of a call whose target is in the registers that get the
//! return address, as in `s_swappc_b64 s[30:31], s[30:31]`.
//!
//! It does not have the GPU step a branch, but imitates it. Version 0.77 stores the return address
//! before it reads the target, and so skips the call.

use gpu::{Architecture, Device, MemoryView, Result, WaveId};

use crate::api;
use crate::architecture::id_of;
use crate::device::Process;

impl Process {
    /// Where a stopped wave's next instruction must lead, if it is such a call.
    pub fn target_of_overlapping_call(&self, wave: WaveId) -> Result<Option<u64>> {
        let number = |name: &str| -> Result<u64> {
            let bytes = self.read_register(wave, id_of(name))?;
            Ok(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
        };
        let mut bytes = [0; 4];
        match self.displaced.get(&wave) {
            Some(step) => bytes.iter_mut().zip(&step.original).for_each(|(to, from)| *to = *from),
            // If there is no instruction, the step itself will say so.
            None => drop(self.read_memory(MemoryView::Global, number("pc")?, &mut bytes)),
        }
        let text = self.stopped(wave)?.disassemble(0, &bytes).map(|it| it.text).unwrap_or_default();
        let pair = || {
            let (result, source) = text.strip_prefix("s_swappc_b64 ")?.split_once(", ")?;
            source
                .strip_prefix("s[")?
                .strip_suffix(']')?
                .split_once(':')
                .filter(|_| source == result)
        };
        let Some((low, high)) = pair() else { return Ok(None) };
        Ok(Some(number(&format!("s{low}"))? | number(&format!("s{high}"))? << 32))
    }

    /// Puts a wave that has stepped such a call at its target. During a displaced step no register
    /// can be written, so then it is left for the end of that.
    pub fn finish_overlapping_call(&mut self, wave: WaveId) -> Result<()> {
        if !self.displaced.contains_key(&wave)
            && let Some(target) = self.call_targets.remove(&wave)
            && self.stop_bits(wave)? & api::WAVE_STOP_REASON_SINGLE_STEP != 0
        {
            self.write_register(wave, id_of("pc"), 0, &target.to_le_bytes())?;
        }
        Ok(())
    }
}

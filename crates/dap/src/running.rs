//! Continuing and stepping. The response goes out when the engine has accepted the motion.

use engine::Motion;
use serde::Deserialize;

use crate::protocol::{Json, Result};
use crate::session::Session;
use crate::threads::{self, OfThread};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    thread_id: i64,
    granularity: Option<String>,
}

impl Session {
    /// All threads go on, so it does no harm if the editor names one that is gone.
    pub fn continue_(&mut self, OfThread { thread_id }: OfThread) -> Result {
        let named = threads::find(self.engine(), thread_id).ok();
        if let Some(thread) = self.living(named.or(self.focus)) {
            self.engine().select_thread(thread);
        }
        self.resume(Motion::Continue)
    }

    pub fn step(&mut self, step: Step, by_line: Motion, by_instruction: Motion) -> Result {
        let engine = self.engine();
        if !engine.inferiors().any(engine::Inferior::is_live) {
            return Err(engine::Error::NotRunning.into());
        }
        engine.select_thread(threads::find(engine, step.thread_id)?);
        let is_fine = step.granularity.as_deref() == Some("instruction");
        self.resume(if is_fine { by_instruction } else { by_line })
    }

    pub fn resume(&mut self, motion: Motion) -> Result {
        self.console.resume(motion)?;
        Ok(Json::Null)
    }
}

//! OpenMP: teams and tasks through OMPD, the logical stack, and catchpoints.

mod catch;
mod device;
mod directive;
mod logical;
mod maps;
mod outline;
mod report;
mod seats;
mod session;
mod step;
mod waits;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

pub use catch::{OmpEvent, OmpSubject};
pub use device::{Launch, OmpWave};
pub use logical::Boundary;
pub(crate) use maps::Tracker;
pub use maps::{Difference, History, Lifetime, Mapped, Origin, Variable};
pub use report::{OmpIcv, OmpRegion, OmpState, OmpTask, OmpTasks, OmpThread};
pub use runtimes::Wait;
pub use seats::Seat;
pub use session::{OMPD_HOST_FLAG, serve_ompd};
pub use waits::Posture;

use crate::Engine;

#[derive(Default)]
pub(crate) struct OpenMp {
    trust: ompd::Trust,
    /// By inferior.
    attachments: RefCell<BTreeMap<u32, Rc<session::Attachment>>>,
    hooks: BTreeMap<u32, catch::Hooks>,
    outlines: outline::Cache,
    logical: logical::Cache,
    launches: device::Cache,
    /// Why a stack could not be followed, and the last such reason that the user was given.
    complaint: RefCell<Option<String>>,
    told: Option<String>,
}

impl Engine {
    /// The folders, besides the system's, from which an OMPD library may be loaded.
    pub fn approved_folders(&mut self) -> &mut Vec<PathBuf> {
        self.epoch += 1;
        &mut self.openmp.trust.approved
    }

    /// Why a backtrace has had to do without OMPD, unless that has been told before.
    pub fn take_openmp_complaint(&mut self) -> Option<String> {
        let new =
            self.openmp.complaint.take().filter(|new| self.openmp.told.as_ref() != Some(new))?;
        Some(self.openmp.told.insert(new).clone())
    }
}

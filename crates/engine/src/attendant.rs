//! Lets a front end answer its user in the middle of a run, which then goes on as it was.

use std::rc::Rc;

use host::{OwnSignal, Signal};

use crate::{Engine, Result, Stop};

/// A front end whose user is heard while the program runs.
pub trait Attendant {
    /// [`Engine::go`] has accepted a motion, and is about to let the program run.
    fn resumed(&self, engine: &Engine);

    /// Called when a run starts, after [`ring`], when breakpoints may have new locations, and with
    /// `is_running` false in a front end's long work. Returning true acts as Ctrl-C does.
    fn attend(&self, engine: &mut Engine, is_running: bool) -> bool;

    /// A run has ended in a way that the user should see.
    fn stopped(&self, stop: &Stop);
}

/// Has the attendant called soon, and makes [`Engine::own_signals`] readable. Any thread may ring.
pub fn ring() {
    // A process can always signal itself.
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::IO);
}

#[derive(Default)]
pub(crate) struct Attendance {
    attendant: Option<Rc<dyn Attendant>>,
    pub is_due: bool,
}

impl Attendance {
    /// Whether `own` is no more than a [`ring`].
    pub fn takes(&mut self, own: OwnSignal) -> bool {
        let is_ring = self.attendant.is_some() && own.signal == Signal::IO;
        self.is_due |= is_ring;
        is_ring
    }

    pub fn tell(&self, news: impl FnOnce(&dyn Attendant)) {
        self.attendant.as_deref().map(news);
    }
}

impl Engine {
    /// Installs the attendant. Its user is not at our terminal, so programs are not lent that.
    pub fn set_attendant(&mut self, attendant: Rc<dyn Attendant>) {
        self.attendance.attendant = Some(attendant);
        self.terminal = None;
    }

    /// Stops every thread until [`Attendant::attend`] returns, so that breakpoints can be changed.
    pub fn hold(&mut self) -> Result<()> {
        self.stop_all()
    }

    pub(crate) fn attend(&mut self, is_running: bool) {
        self.attendance.is_due = false;
        // The attendant may change breakpoints.
        self.remove_screens();
        if let Some(attendant) = self.attendance.attendant.clone()
            && attendant.attend(self, is_running)
        {
            self.interruptions.push_back(OwnSignal { signal: Signal::INT, from_terminal: false });
        }
    }
}

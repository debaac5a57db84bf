//! Puts the debugger's screens into the code that waves run. No thread may be running a workgroup.

use std::sync::Arc;

use gpu::{Screen, WaveId};
use wave::{Apertures, Environment};

use crate::machine::Machine;

impl Machine {
    pub fn add_screen(&mut self, screen: Screen) {
        let mut codes = self.code_objects.values_mut().map(|(loaded, _)| &mut loaded.code);
        if let Some(code) = codes.find(|code| code.range().contains(&screen.pc)) {
            self.codes = None;
            Arc::make_mut(code).add_screen(screen);
        }
    }

    pub fn is_screened(&mut self, wave: WaveId) -> bool {
        let Some((group, index)) = self.scheduler.find(wave) else { return false };
        let environment = &mut Environment {
            memory: &*self.memory,
            lds: &mut group.lds,
            apertures: Apertures::default(),
            precise_memory: false,
            watched: &[],
        };
        let state = &mut group.waves[index].state;
        self.code_objects.values().any(|(loaded, _)| loaded.code.screens_out(state, environment))
    }

    pub fn remove_screens(&mut self) {
        for (loaded, _) in self.code_objects.values_mut().filter(|it| it.0.code.has_screens()) {
            self.codes = None;
            Arc::make_mut(&mut loaded.code).remove_screens();
        }
    }
}

//! The places of a wave, or of its lanes, in their teams.

use runtimes::device::{Libgomp, Membership, Mode};
use runtimes::{Entry, Wait};
use symbols::{Frame, SourceLine};

use super::{Model, Walk};
use crate::openmp::{OmpState, Seat};
use crate::{Engine, ThreadId, lanes_in};

/// One wave of an OpenMP kernel.
#[derive(Clone, Debug)]
pub struct OmpWave {
    /// Which.
    pub id: ThreadId,
    /// As `omp_get_team_num` gives it.
    pub team: Option<i64>,
    /// The seat of the wave, or of each active lane where lanes are threads, as far as known.
    pub seats: Vec<Seat>,
    /// What it is doing.
    pub state: OmpState,
    /// The innermost line of the program that it is in.
    pub source: Option<SourceLine>,
}

impl Walk<'_> {
    /// The number of the wave's team, and how many there are.
    pub(super) fn league(&self) -> Option<(i64, i64)> {
        let width = u32::from(self.dispatch.workgroup[0]).max(1);
        Some((self.wave.workgroup?[0].into(), self.dispatch.grid[0].div_ceil(width).into()))
    }

    fn state(&self) -> OmpState {
        let inside = self.steps.iter().take_while(|step| step.is_runtime);
        let wait = inside.clone().filter_map(|step| match &step.frame.frame {
            frame if Libgomp::is_final_barrier(frame) => Some(Wait::ImplicitBarrier),
            frame => match Entry::named(&frame.name()?)? {
                Entry::Wait(wait) => Some(wait),
                _ => None,
            },
        });
        match wait.last() {
            _ if self.is_idle() => OmpState::Idle,
            Some(wait) => OmpState::Waiting { wait, lock: None, name: None },
            None if inside.count() > 0 => OmpState::InRuntime,
            None => OmpState::Working,
        }
    }
}

impl Engine {
    /// The selected inferior's waves that run OpenMP kernels.
    pub fn omp_waves(&self) -> Vec<OmpWave> {
        let own = self.threads().into_iter().filter(|id| id.inferior == self.selection.inferior);
        own.filter_map(|id| self.omp_wave(id)).collect()
    }

    /// One wave, if it runs an OpenMP kernel.
    pub fn omp_wave(&self, id: ThreadId) -> Option<OmpWave> {
        let walk = self.walk(id).filter(|walk| !matches!(walk.model, Model::Other))?;
        let level = self.sure_level(&walk, 0);
        let lanes = lanes_in(self.lanes_as_threads(id).unwrap_or(1));
        let seats = lanes.filter_map(|lane| self.wave_seat(&walk, level?, lane)).collect();
        let mut own = walk.steps.iter().filter(|step| !step.is_runtime && !walk.is_idle());
        let source = own.find_map(|step| step.frame.source());
        let team = walk.league().map(|(number, _)| number);
        Some(OmpWave { id, team, seats, state: walk.state(), source })
    }

    /// The value of `$_omp_NAME` in a frame of a wave.
    pub(in crate::openmp) fn wave_variable(
        &self,
        id: ThreadId,
        frame: Option<&Frame>,
        name: &str,
    ) -> Option<i64> {
        let walk = self.walk(id).filter(|walk| !matches!(walk.model, Model::Other))?;
        let index =
            |frame: &Frame| walk.steps.iter().position(|it| it.frame.frame.id() == frame.id());
        let level = || self.sure_level(&walk, frame.map_or(Some(0), index)?);
        let seat = || self.wave_seat(&walk, level()?, self.current_lane(id));
        match name {
            "thread_num" => seat().map(|seat| seat.number),
            "num_threads" => seat().map(|seat| seat.size),
            "level" => level(),
            "team_num" => walk.league().map(|(number, _)| number),
            _ => None,
        }
    }

    pub(super) fn gomp_teams(&self, walk: &Walk) -> Option<Vec<Membership>> {
        let Model::Libgomp(libgomp) = &walk.model else { return None };
        libgomp.teams(&self.view(walk.id), walk.wave.number_in_workgroup?)
    }

    /// The nesting level of a frame, unless the wave is idle or its stack may mislead.
    pub(super) fn sure_level(&self, walk: &Walk, index: usize) -> Option<i64> {
        if walk.is_idle() || self.own_frame(walk.id, walk.steps.len()).is_err() {
            return None;
        }
        let frame = &walk.steps.get(index)?.frame.frame;
        match &walk.model {
            Model::Llvm(kernel) if walk.is_ambiguous || kernel.may_hide_regions(frame) => {
                let state = kernel.team_state(&self.view(walk.id), &walk.kernel)?;
                let innermost = (!state.has_thread_states).then_some(i64::from(state.level))?;
                let of_outer = || (innermost == walk.level(0)).then(|| walk.level(index));
                if index == 0 { Some(innermost) } else { of_outer() }
            }
            _ => Some(walk.level(index)),
        }
    }

    /// The seat of a wave, or of its `lane`, in the region at `level`.
    pub(super) fn wave_seat(&self, walk: &Walk, level: i64, lane: u32) -> Option<Seat> {
        let seat = |number: u32, size: u32| {
            let primary = if walk.is_worker && level == 1 { self.primary_wave(walk) } else { None };
            Some(Seat { level, number: number.into(), size: size.into(), primary })
        };
        let kernel = match &walk.model {
            Model::Other => return None,
            _ if level == 0 => return seat(0, 1),
            Model::Libgomp(_) => {
                let teams = self.gomp_teams(walk)?;
                let team = teams.iter().find(|team| i64::from(team.level) == level)?;
                return seat(team.number, team.size);
            }
            // LLVM runs a nested region with one thread.
            Model::Llvm(_) if level > 1 => return seat(0, 1),
            Model::Llvm(kernel) => kernel,
        };
        let item = walk.wave.work_item(&walk.dispatch, lane)??[0];
        let reserved = if kernel.mode == Mode::Generic { walk.wave.lanes } else { 0 };
        let all = u32::from(walk.dispatch.workgroup[0]).saturating_sub(reserved);
        match kernel.team_state(&self.view(walk.id), &walk.kernel) {
            Some(state) if !state.is_active => seat(0, 1),
            Some(state) => seat(item, if state.size == 0 { all } else { state.size }),
            // The host has sized the workgroup by the region's clauses.
            None if kernel.mode == Mode::Spmd => seat(item, all),
            None => None,
        }
        .filter(|seat| seat.number < seat.size)
    }
}

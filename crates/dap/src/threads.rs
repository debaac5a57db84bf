//! The editor's list of threads: every host thread, and some of the waves.

use std::collections::{BTreeMap, BTreeSet};

use engine::{Engine, OmpState, OmpWave, Seat, ThreadId};
use serde::Deserialize;
use serde_json::json;

use crate::protocol::{Json, Result, error};
use crate::session::Session;

/// How many waves are listed, unless the configuration says.
const MAX_WAVES: usize = 32;
/// The id of the row that stands for the waves which are not listed.
pub const UNLISTED: i64 = i32::MAX as i64;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OfThread {
    pub thread_id: i64,
}

/// The ids of the threads that were listed at the last stop.
#[derive(Default)]
pub struct Roster(BTreeSet<u32>);

/// The thread that has this id for the editor, whether it is listed or not.
pub fn find(engine: &Engine, id: i64) -> Result<ThreadId> {
    let is_it = |&thread: &ThreadId| engine.global_thread_number(thread).map(i64::from) == Some(id);
    engine.threads().into_iter().find(is_it).ok_or_else(|| error!("There is no thread {id}."))
}

/// Roles and waves change from moment to moment, and the program is not stopped to look at them.
pub fn while_running(engine: &Engine) -> Json {
    let hosts = engine.threads().into_iter().filter(|id| !id.is_wave());
    json!({"threads": hosts.filter_map(|id| row(engine, id, None)).collect::<Vec<_>>()})
}

fn row(engine: &Engine, id: ThreadId, role: Option<String>) -> Option<Json> {
    let info = engine.thread_info(id)?;
    let own_name = info.name.map(|name| eval::printable(&name));
    let name = match role {
        Some(role) if id.is_wave() => format!("{}, {role}", info.target_id),
        Some(role) => role,
        None => own_name.map_or(info.target_id.clone(), |it| format!("{it}, {}", info.target_id)),
    };
    Some(json!({"id": engine.global_thread_number(id)?, "name": format!("{}: {name}", info.label)}))
}

/// `, waits at a barrier`, or nothing for a thread that works.
fn activity(state: &OmpState) -> String {
    if *state == OmpState::Working {
        String::new()
    } else {
        format!(", {}", cli::state_text(state))
    }
}

fn seats_text(seats: &[Seat]) -> Option<String> {
    let first = seats.first().filter(|seat| seat.level > 0)?;
    let numbers: BTreeSet<u32> = seats.iter().map(|seat| seat.number as u32).collect();
    let threads = report::numbered("thread", &Vec::from_iter(numbers));
    let level = if first.level > 1 { format!(" at level {}", first.level) } else { String::new() };
    Some(format!("OpenMP {threads} of {}{level}", first.size))
}

fn host_role(seat: Option<Seat>, state: &OmpState) -> Option<String> {
    match seat {
        Some(seat) => Some(seats_text(&[seat])? + &activity(state)),
        None => Some("idle OpenMP worker".into()),
    }
}

fn wave_role(wave: &OmpWave) -> Option<String> {
    let seats = seats_text(&wave.seats).map(|seats| format!(", {seats}")).unwrap_or_default();
    Some(format!("team {}{seats}{}", wave.team?, activity(&wave.state)))
}

impl Session {
    /// `thread` if it is alive, and otherwise the first that is.
    pub fn living(&mut self, thread: Option<ThreadId>) -> Option<ThreadId> {
        let all = self.engine().threads();
        thread.filter(|id| all.contains(id)).or(all.first().copied())
    }

    /// The threads to list, and how many are left out. The wave in focus comes before the rest of
    /// its workgroup, and that before other waves.
    fn listed(&mut self) -> (Vec<ThreadId>, usize) {
        let (focus, limit) = (self.focus, self.configuration.max_waves.unwrap_or(MAX_WAVES));
        let engine = self.engine();
        let (mut waves, mut listed): (Vec<_>, Vec<_>) =
            engine.threads().into_iter().partition(|id| id.is_wave());
        let workgroup = |id| engine.wave(id).map(|wave| (wave.dispatch, wave.workgroup));
        let own = focus.and_then(workgroup);
        waves.sort_by_cached_key(|&id| (Some(id) != focus, workgroup(id) != own));
        let unlisted = waves.split_off(limit.max(1).min(waves.len())).len();
        waves.sort_by_key(|&id| engine.global_thread_number(id));
        listed.extend(waves);
        (listed, unlisted)
    }

    pub fn threads(&mut self) -> Result {
        let (listed, unlisted) = self.listed();
        let engine = self.engine();
        // Without a runtime that can be read, threads go by their own names.
        let known = engine.omp_threads().unwrap_or_default().into_iter();
        let hosts: BTreeMap<_, _> = known.filter_map(|it| Some((it.id, it.status.ok()?))).collect();
        let role = |id: ThreadId| match hosts.get(&id) {
            Some((seat, state)) => host_role(*seat, state),
            None => wave_role(&engine.omp_wave(id)?),
        };
        let mut rows: Vec<_> =
            listed.into_iter().filter_map(|id| row(engine, id, role(id))).collect();
        if unlisted > 0 {
            rows.push(json!({"id": UNLISTED, "name": format!("… and {unlisted} more waves")}));
        }
        Ok(json!({"threads": rows}))
    }

    /// Says which threads have come and gone since the last stop.
    pub fn report_threads(&mut self) {
        let (listed, _) = self.listed();
        let engine = self.console.engine();
        let now = listed.into_iter().filter_map(|id| engine.global_thread_number(id)).collect();
        let before = std::mem::replace(&mut self.roster.0, now);
        let mut kept = &before & &self.roster.0;
        if self.client.keeps_thread_names() {
            kept.clear();
        }
        let exited = before.difference(&kept).map(|id| ("exited", id));
        for (reason, id) in exited.chain(self.roster.0.difference(&kept).map(|id| ("started", id)))
        {
            self.link.outbox().event("thread", json!({"reason": reason, "threadId": id}));
        }
    }
}

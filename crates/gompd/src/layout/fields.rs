//! The members and variables of libgomp that matter, and where the released versions have them.

use std::collections::BTreeMap;

use super::Place;

macro_rules! fields {
    ($($field:ident: $structure:ident $(. $member:tt)?, $size:literal, $offsets:expr;)*) => {
        /// A member of one of libgomp's structures, or the size of a structure.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Field {
            $(#[doc = stringify!($structure $(. $member)?)] $field,)*
        }

        impl Field {
            pub(super) const ALL: &[Self] = &[$(Self::$field),*];

            /// Its structure and member in libgomp's source. A size has no member.
            pub fn name(self) -> (&'static str, Option<&'static str>) {
                match self {
                    $(Self::$field => (stringify!($structure), None $(.or(Some(stringify!($member))))?),)*
                }
            }

            pub(super) fn placed(self, at: u64) -> Place {
                Place { at, size: match self { $(Self::$field => $size,)* } }
            }

            fn released_offsets(self) -> [i16; 3] {
                match self { $(Self::$field => $offsets,)* }
            }
        }
    };
}

/// Not in every version of that family, so it counts only when an accessor or a constant shows it.
const ABSENT: i16 = -1;

// The size of a scalar, then the offsets in versions 9 and 10, 11 and 12, and 13 to 16.
fields! {
    TeamState: gomp_thread.ts, 0, [16; 3];
    CurrentTask: gomp_thread.task, 8, [80, 88, 88];
    Release: gomp_thread.release, 4, [88, 96, 96];
    Pool: gomp_thread.thread_pool, 8, [96, 104, 104];
    Handle: gomp_thread.handle, 8, [ABSENT; 3];
    LastTeamNumber: gomp_thread.num_teams, 4, [ABSENT, ABSENT, 112];
    TeamNumber: gomp_thread.team_num, 4, [ABSENT, ABSENT, 116];

    Team: gomp_team_state.team, 8, [0; 3];
    Member: gomp_team_state.team_id, 4, [24; 3];
    Level: gomp_team_state.level, 4, [28; 3];
    ActiveLevel: gomp_team_state.active_level, 4, [32; 3];

    PoolThreads: gomp_thread_pool.threads, 8, [0; 3];
    EndedTeam: gomp_thread_pool.last_team, 8, [16; 3];

    TeamSize: gomp_team.nthreads, 4, [0; 3];
    OuterState: gomp_team.prev_ts, 0, [8; 3];
    Releases: gomp_team.ordered_release, 8, [80, 88, 88];
    Barrier: gomp_team.barrier, 0, [128; 3];
    Queue: gomp_team.task_queue, 0, [1288; 3];
    TaskCount: gomp_team.task_count, 4, [1320; 3];
    ImplicitTasks: gomp_team.implicit_task, 0, [1344; 3];

    Parent: gomp_task.parent, 8, [0; 3];
    Children: gomp_task.children_queue, 0, [8; 3];
    Taskwait: gomp_task.taskwait, 8, [64; 3];
    QueueNodes: gomp_task.pnode, 0, [96, 104, 112];
    Icvs: gomp_task.icv, 0, [144, 152, 160];
    Function: gomp_task.fn, 8, [184, 192, 200];
    Kind: gomp_task.kind, 4, [200, 208, 216];
    Final: gomp_task.final_task, 1, [205, 213, 221];
    TaskSize: gomp_task, 0, [208, 216, 224];

    ThreadCount: gomp_task_icv.nthreads_var, 8, [0; 3];
    Schedule: gomp_task_icv.run_sched_var, 4, [8; 3];
    Chunk: gomp_task_icv.run_sched_chunk_size, 4, [12; 3];
    DefaultDevice: gomp_task_icv.default_device_var, 4, [16; 3];
    ThreadLimit: gomp_task_icv.thread_limit_var, 4, [20; 3];
    Dynamic: gomp_task_icv.dyn_var, 1, [24; 3];
    MaxActiveLevels: gomp_task_icv.max_active_levels_var, 1, [ABSENT, 25, 25];
    Bind: gomp_task_icv.bind_var, 1, [26; 3];
}

pub(super) fn released() -> impl Iterator<Item = BTreeMap<Field, Place>> {
    (0..3).map(|family| {
        let place = |field: Field| {
            u64::try_from(field.released_offsets()[family]).map(|at| field.placed(at))
        };
        Field::ALL.iter().filter_map(|&field| Some((field, place(field).ok()?))).collect()
    })
}

macro_rules! globals {
    ($($global:ident: $symbol:ident, $size:literal;)*) => {
        /// One of libgomp's variables.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Global {
            $(#[doc = stringify!($symbol)] $global,)*
        }

        impl Global {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$global),*];

            /// Its name in a libgomp that has symbols.
            pub fn symbol(self) -> &'static str {
                match self { $(Self::$global => stringify!($symbol),)* }
            }

            pub(super) fn placed(self, at: u64) -> Place {
                Place { at, size: match self { $(Self::$global => $size,)* } }
            }
        }
    };
}

globals! {
    Icvs: gomp_global_icv, 0;
    MaxActiveLevels: gomp_max_active_levels_var, 4;
    TeamCount: gomp_num_teams, 4;
    TeamNumber: gomp_team_num, 4;
    Cancellation: gomp_cancel_var, 1;
    MaxTaskPriority: gomp_max_task_priority_var, 4;
    AffinityFormat: gomp_affinity_format_var, 8;
    MaxTeams: gomp_nteams_var, 4;
    TeamsThreadLimit: gomp_teams_thread_limit_var, 4;
    Processors: gomp_available_cpus, 8;
    SpinCount: gomp_spin_count_var, 8;
    ThrottledSpinCount: gomp_throttled_spin_count_var, 8;
    ManagedThreads: gomp_managed_threads, 8;
    CriticalLock: default_lock, 4;
    AtomicLock: atomic_lock, 4;
    OmpdState: gompd_state, 1;
}

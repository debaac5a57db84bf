//! The functions through which compiled code enters a runtime.

/// What a thread can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// A barrier that the program calls.
    Barrier,
    /// The barrier at the end of a region or a worksharing construct.
    ImplicitBarrier,
    /// A lock of the `omp_set_lock` kind.
    Lock,
    /// A `critical` section.
    Critical,
    /// The lock behind an `atomic` that no instruction can do.
    Atomic,
    /// Its turn in an `ordered` loop.
    Ordered,
    /// Its child tasks.
    Taskwait,
    /// The end of a `taskgroup`.
    Taskgroup,
    /// A device.
    Target,
}

/// What an entry point is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// It runs a parallel region, whose body is in this register.
    Parallel(&'static str),
    /// It makes explicit tasks, whose body is in this register.
    Task(&'static str),
    /// It runs a `teams` region on the host, whose body is in this register.
    Teams(&'static str),
    /// It runs a `target` region.
    Target,
    /// It waits.
    Wait(Wait),
}

impl Entry {
    /// Each kind of entry point, and the names of those of that kind.
    pub const ALL: &[(Self, &[&str])] = &[
        (
            Self::Parallel("rdi"),
            &[
                "GOMP_parallel",
                "GOMP_parallel_reductions",
                "GOMP_parallel_sections",
                "GOMP_parallel_loop_static",
                "GOMP_parallel_loop_dynamic",
                "GOMP_parallel_loop_guided",
                "GOMP_parallel_loop_runtime",
                "GOMP_parallel_loop_nonmonotonic_dynamic",
                "GOMP_parallel_loop_nonmonotonic_guided",
                "GOMP_parallel_loop_nonmonotonic_runtime",
                "GOMP_parallel_loop_maybe_nonmonotonic_runtime",
            ],
        ),
        (Self::Parallel("rdx"), &["__kmpc_fork_call"]),
        (Self::Task("rdi"), &["GOMP_task", "GOMP_taskloop", "GOMP_taskloop_ull"]),
        (Self::Task("r9"), &["__kmpc_omp_task_alloc"]),
        (Self::Teams("rdi"), &["GOMP_teams_reg"]),
        (Self::Teams("rdx"), &["__kmpc_fork_teams"]),
        (Self::Target, &["GOMP_target_ext", "__tgt_target_kernel"]),
        (
            Self::Wait(Wait::Barrier),
            &["GOMP_barrier", "GOMP_barrier_cancel", "__kmpc_barrier", "__kmpc_cancel_barrier"],
        ),
        (
            Self::Wait(Wait::ImplicitBarrier),
            &[
                "GOMP_loop_end",
                "GOMP_loop_end_cancel",
                "GOMP_sections_end",
                "GOMP_sections_end_cancel",
                "GOMP_single_copy_start",
                "GOMP_single_copy_end",
            ],
        ),
        (
            Self::Wait(Wait::Lock),
            &["omp_set_lock", "omp_set_lock_", "omp_set_nest_lock", "omp_set_nest_lock_"],
        ),
        (
            Self::Wait(Wait::Critical),
            &[
                "GOMP_critical_start",
                "GOMP_critical_name_start",
                "__kmpc_critical",
                "__kmpc_critical_with_hint",
            ],
        ),
        (Self::Wait(Wait::Atomic), &["GOMP_atomic_start"]),
        (
            Self::Wait(Wait::Ordered),
            &[
                "GOMP_ordered_start",
                "GOMP_doacross_wait",
                "GOMP_doacross_ull_wait",
                "__kmpc_ordered",
            ],
        ),
        (
            Self::Wait(Wait::Taskwait),
            &["GOMP_taskwait", "GOMP_taskwait_depend", "__kmpc_omp_taskwait"],
        ),
        (Self::Wait(Wait::Taskgroup), &["GOMP_taskgroup_end", "__kmpc_end_taskgroup"]),
    ];

    /// The entry point with that name, or that a PLT stub with that name leads to.
    pub fn named(symbol: &str) -> Option<Self> {
        let name = symbol.split('@').next()?;
        Self::ALL.iter().find(|(_, names)| names.contains(&name)).map(|&(entry, _)| entry)
    }

    /// The register that holds the body that it is to run.
    pub fn body(self) -> Option<&'static str> {
        match self {
            Self::Parallel(register) | Self::Task(register) | Self::Teams(register) => {
                Some(register)
            }
            Self::Target | Self::Wait(_) => None,
        }
    }
}

impl Wait {
    /// The wait that an OMPD state stands for.
    pub fn of(state: ompd::State) -> Option<Self> {
        use ompd::State;
        Some(match state {
            State::WAIT_BARRIER_IMPLICIT
            | State::WAIT_BARRIER_IMPLICIT_PARALLEL
            | State::WAIT_BARRIER_IMPLICIT_WORKSHARE
            | State::WAIT_BARRIER_IMPLEMENTATION
            | State::WAIT_BARRIER_TEAMS => Self::ImplicitBarrier,
            State::WAIT_BARRIER | State::WAIT_BARRIER_EXPLICIT => Self::Barrier,
            State::WAIT_MUTEX | State::WAIT_LOCK => Self::Lock,
            State::WAIT_CRITICAL => Self::Critical,
            State::WAIT_ATOMIC => Self::Atomic,
            State::WAIT_ORDERED => Self::Ordered,
            State::WAIT_TASKWAIT => Self::Taskwait,
            State::WAIT_TASKGROUP => Self::Taskgroup,
            State::WAIT_TARGET | State::WAIT_TARGET_MAP | State::WAIT_TARGET_UPDATE => Self::Target,
            _ => return None,
        })
    }
}

//! The OpenMP runtimes inside GPU code: their frames, and where they keep a team's state.

use symbols::{AddressSpace, Frame, LoadedModule, NameKind, ThreadView, dw};

use crate::{Entry, is_runtime_frame};

/// clang's kernels, and the functions that it makes for them, start with this.
pub const KERNEL_PREFIX: &str = "__omp_offloading_";
/// It ends the name of the function that has a construct's statements and variables.
const BODY_SUFFIX: &str = "_debug__";
const OUTLINED: &str = "_omp_outlined";

/// A bound on nesting, against damaged memory.
const MAX_LEVELS: usize = 64;

fn name(frame: &Frame) -> String {
    frame.name().unwrap_or_default()
}

/// Whether the frame is in the device's runtime.
pub fn is_runtime(frame: &Frame) -> bool {
    is_runtime_frame(frame)
        || name(frame).starts_with("ompx::")
        || frame.source().is_some_and(|source| source.file.name.contains("../libgomp/"))
}

/// Whether clang made the frame's function only to pass a call on to a construct's body.
pub fn is_glue(frame: &Frame) -> bool {
    let name = name(frame);
    frame.function().is_some_and(|function| function.die().flag(dw::DW_AT_artificial))
        && (name.starts_with(KERNEL_PREFIX) || name.contains(OUTLINED))
        && !name.ends_with(BODY_SUFFIX)
}

/// Whether the frame is clang's for a `target` construct itself, and not for one inside it.
pub fn is_target_frame(frame: &Frame) -> bool {
    let name = name(frame);
    name.starts_with(KERNEL_PREFIX) && !name.contains(OUTLINED)
}

/// The kernel that a host symbol stands for when it is passed to the runtime, if it can be one.
pub fn kernel_named_by(symbol: &str) -> Option<&str> {
    let clangs = || symbol.strip_prefix('.')?.strip_suffix(".region_id");
    symbol.contains("._omp_fn.").then_some(symbol).or_else(clangs)
}

/// The line of the directive that one of clang's kernels is named after.
pub fn directive_line(kernel: &str) -> Option<u32> {
    kernel.strip_prefix(KERNEL_PREFIX)?.rsplit_once("_l")?.1.parse().ok()
}

fn read<const N: usize>(view: &dyn ThreadView, space: AddressSpace, at: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    view.read_memory(space, at, &mut bytes).ok().map(|()| bytes)
}

/// A wave's place in one of libgomp's teams.
#[derive(Clone, Copy, Debug)]
pub struct Membership {
    /// The address of the team.
    pub team: u64,
    /// As `omp_get_level` gives it.
    pub level: u32,
    /// As `omp_get_thread_num` gives it.
    pub number: u32,
    /// As `omp_get_num_threads` gives it.
    pub size: u32,
}

/// libgomp in a kernel of GCC's, where a thread is a wave.
pub struct Libgomp<'a>(&'a LoadedModule);

impl<'a> Libgomp<'a> {
    /// Where in shared memory the address of the workgroup's `struct gomp_thread`s is.
    const THREADS: u64 = 4;
    /// Of the `struct gomp_team_state` in a thread, and of the one that a team has saved.
    const STATE_IN_THREAD: u64 = 16;
    const STATE_IN_TEAM: u64 = 8;
    /// In that state, which starts with the team, which starts with its size.
    const NUMBER: u64 = 24;
    const LEVEL: u64 = 28;

    /// The one in `image`. An image with only OpenACC kernels has none.
    pub fn of(image: &'a LoadedModule) -> Option<Self> {
        (!image.module.symbols_named("gomp_gcn_enter_kernel").is_empty()).then_some(Self(image))
    }

    /// Whether the frame is a worker's loop, which runs one region after another.
    pub fn is_worker_loop(frame: &Frame) -> bool {
        name(frame) == "gomp_thread_start"
    }

    /// Whether the frame runs a parallel region that its caller has opened.
    pub fn opens_region(frame: &Frame) -> bool {
        matches!(Entry::named(&name(frame)), Some(Entry::Parallel(_)))
    }

    /// Whether the frame is the wait at the end of a parallel region.
    pub fn is_final_barrier(frame: &Frame) -> bool {
        name(frame) == "gomp_team_barrier_wait_final"
    }

    /// The teams of the workgroup's `wave`th wave, innermost first.
    pub fn teams(&self, view: &dyn ThreadView, wave: u32) -> Option<Vec<Membership>> {
        let word = |space, at| read(view, space, at).map(u64::from_le_bytes);
        let number = |at| read(view, AddressSpace::GLOBAL, at).map(u32::from_le_bytes);
        let types = self.0.module.lookup("gomp_thread", NameKind::Type);
        let stride = types.iter().find_map(|it| it.unsigned(dw::DW_AT_byte_size))?;
        let threads = word(AddressSpace::LOCAL, Self::THREADS)?;
        let mut state = threads.checked_add(stride.checked_mul(wave.into())?)?;
        state = state.checked_add(Self::STATE_IN_THREAD)?;
        let mut teams = Vec::new();
        while teams.len() < MAX_LEVELS {
            let team = word(AddressSpace::GLOBAL, state)?;
            let level = number(state.checked_add(Self::LEVEL)?)?;
            if level == 0 {
                return Some(teams);
            }
            let own = number(state.checked_add(Self::NUMBER)?)?;
            teams.push(Membership { team, level, number: own, size: number(team)? });
            state = team.checked_add(Self::STATE_IN_TEAM)?;
        }
        None
    }
}

/// How one of clang's kernels gives work to its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The first lane of the last wave runs the serial code, and wakes the other waves for regions.
    Generic,
    /// All lanes run one parallel region.
    Spmd,
    /// All lanes run the serial code too, since the optimiser found that harmless.
    MadeSpmd,
}

/// What LLVM's runtime holds for a workgroup's outermost parallel region.
#[derive(Clone, Copy, Debug)]
pub struct TeamState {
    /// Zero or one.
    pub level: u32,
    /// Whether more than one thread runs the region.
    pub is_active: bool,
    /// The number of threads, or zero for all that there are.
    pub size: u32,
    /// Whether some thread has, or had, a level of its own.
    pub has_thread_states: bool,
}

/// One of clang's OpenMP kernels, where a thread is a lane.
pub struct LlvmKernel<'a> {
    image: &'a LoadedModule,
    /// How it gives work to its lanes.
    pub mode: Mode,
    may_nest: bool,
    /// The least and the most teams: -1 without a construct inside, 1 with `parallel` alone.
    teams: [i32; 2],
}

impl<'a> LlvmKernel<'a> {
    /// The kernel of that name, from the environment that clang stores beside it.
    pub fn of(image: &'a LoadedModule, kernel: &str) -> Option<Self> {
        let symbol = image.module.symbols_named(&format!("{kernel}_kernel_environment")).pop()?;
        let mut bytes = [0; 20];
        image.module.read(symbol.address, &mut bytes).ok()?;
        let mode = *[Mode::Generic, Mode::Spmd, Mode::MadeSpmd]
            .get(usize::from(bytes[2]).checked_sub(1)?)?;
        let teams = [3, 4].map(|word| i32::from_le_bytes(bytes.as_chunks().0[word]));
        Some(Self { image, mode, may_nest: bytes[1] != 0, teams })
    }

    /// Whether the frame is the runtime's for a `parallel` construct. It is often inlined without trace.
    pub fn opens_region(frame: &Frame) -> bool {
        name(frame) == "__kmpc_parallel_51"
    }

    /// Whether the frame is the body of a parallel region, if it can be told from that of `teams`.
    pub fn is_parallel_body(&self, frame: &Frame) -> Option<bool> {
        let name = name(frame);
        let Some(stem) = name.strip_suffix(BODY_SUFFIX).and_then(|it| it.strip_suffix(OUTLINED))
        else {
            return Some(false);
        };
        if !stem.starts_with(KERNEL_PREFIX) || stem.contains(OUTLINED) {
            return Some(true);
        }
        match self.teams {
            [-1, -1] => Some(true),
            // `target parallel`, or `num_teams(1)`, under which `distribute` passes its bounds on.
            [1, 1] if self.mode == Mode::Spmd => {
                let inner = format!("{name}{OUTLINED}{BODY_SUFFIX}");
                let inner = self.image.module.lookup(&inner, NameKind::Function);
                let mut parameters = inner.iter().flat_map(|function| function.children());
                match parameters.any(|it| it.name() == Some(".previous.lb.")) {
                    true => Some(false),
                    false => inner.is_empty().then_some(true),
                }
            }
            _ => Some(false),
        }
    }

    /// Whether a region's body may have ended in a jump to `frame` or its callers, and left no frame.
    pub fn may_hide_regions(&self, frame: &Frame) -> bool {
        /// `s_setpc_b64`, which with s[30:31] is a return.
        const JUMP: u32 = 0xbe80_1d00;
        const LINK: u32 = 30;
        let module = &self.image.module;
        let jumps = |symbol: symbols::Symbol| {
            let mut code = vec![0; symbol.size.min(module.bytes().len() as u64) as usize];
            module.read(symbol.address, &mut code).is_err()
                || (code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)))
                    .any(|word| word & !0xff == JUMP && word != JUMP | LINK)
        };
        (self.may_nest || self.mode != Mode::Spmd && !name(frame).starts_with(KERNEL_PREFIX))
            && module.symbols().filter(|it| it.name.contains(OUTLINED)).any(jumps)
    }

    /// The state has no symbol and may be optimised away, so it is sought by its constant members.
    pub fn team_state(&self, view: &dyn ThreadView, kernel: &str) -> Option<TeamState> {
        const MAX_SHARED_MEMORY: u32 = 1 << 16;
        // A kernel's descriptor starts with the size of its shared memory.
        let descriptor = self.image.module.symbols_named(&format!("{kernel}.kd")).pop()?;
        let mut size = [0; 4];
        self.image.module.read(descriptor.address, &mut size).ok()?;
        let mut bytes = vec![0; u32::from_le_bytes(size).min(MAX_SHARED_MEMORY) as usize];
        view.read_memory(AddressSpace::LOCAL, 0, &mut bytes).ok()?;
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect();
        let mut found = words.windows(8).filter_map(|window| match *window {
            [level @ 0..=1, active @ 0..=1, 0, 1, 1, 1, size, states @ 0..=1] => Some(TeamState {
                level,
                is_active: active == 1,
                size,
                has_thread_states: states == 1,
            }),
            _ => None,
        });
        found.next().filter(|_| found.next().is_none())
    }
}

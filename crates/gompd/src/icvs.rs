//! The internal control variables.

use ompd_abi::{Rc, Scope};

use crate::{Field, Global, Region, Result, Runtime, Task, TaskKind, Thread, View};

/// What all versions from 9 to 11 define `_OPENMP` as. Later ones are asked.
const OPENMP_4_5: i64 = 201511;
const MONOTONIC: u64 = 1 << 31;
const BINDINGS: [&str; 5] = ["FALSE", "TRUE", "MASTER", "CLOSE", "SPREAD"];

pub(crate) struct Value {
    pub text: String,
    /// Its number or the first of them, if it has any.
    pub number: Option<i64>,
    /// The number is not all of it.
    pub has_more: bool,
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self { text: number.to_string(), number: Some(number), has_more: false }
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self { text: number.to_string(), ..Self::from(number.min(i64::MAX as u64) as i64) }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Reader {
    /// A variable that holds just the value.
    Variable(Global),
    /// A setting that only `omp_display_env` tells, and how to read its text.
    Displayed(&'static str, fn(&str) -> Option<Value>),
    Process(fn(&View) -> Result<Value>),
    Thread(fn(&View, Thread) -> Result<Value>),
    Region(fn(&View, Region) -> Result<Value>),
    Task(fn(&View, Task) -> Result<Value>),
}

pub(crate) struct Icv {
    pub id: u64,
    pub name: &'static str,
    pub reader: Reader,
}

const fn icv(id: u64, name: &'static str, reader: Reader) -> Icv {
    Icv { id, name, reader }
}

/// In order of id. LLVM's tests take six ids for granted: 7, 12, 15, 16, 19 and 22.
const ICVS: &[Icv] = &[
    icv(
        1,
        "dyn-var",
        Reader::Task(|view, task| view.task_icv(task, Field::Dynamic).map(Value::from)),
    ),
    icv(2, "run-sched-var", Reader::Task(schedule)),
    icv(3, "run-sched-chunk-var", Reader::Task(|view, task| chunk(view, task).map(Value::from))),
    icv(4, "default-device-var", Reader::Task(default_device)),
    icv(5, "max-active-levels-var", Reader::Task(max_active_levels)),
    icv(6, "bind-var", Reader::Task(binding)),
    icv(7, "nthreads-var", Reader::Task(thread_count)),
    icv(8, "final-task-var", Reader::Task(is_final)),
    icv(9, "implicit-task-var", Reader::Task(is_implicit)),
    icv(10, "cancel-var", Reader::Variable(Global::Cancellation)),
    icv(11, "max-task-priority-var", Reader::Variable(Global::MaxTaskPriority)),
    icv(12, "affinity-format-var", Reader::Variable(Global::AffinityFormat)),
    icv(13, "team-size-var", Reader::Region(team_size)),
    icv(14, "levels-var", Reader::Region(|view, region| view.level(region).map(Value::from))),
    icv(15, "active-levels-var", Reader::Region(active_levels)),
    icv(16, "thread-limit-var", Reader::Task(thread_limit)),
    icv(
        17,
        "stacksize-var",
        Reader::Displayed("OMP_STACKSIZE", |text| text.parse::<u64>().ok().map(Value::from)),
    ),
    icv(18, "wait-policy-var", Reader::Displayed("OMP_WAIT_POLICY", wait_policy)),
    icv(19, "num-procs-var", Reader::Variable(Global::Processors)),
    icv(
        20,
        "display-affinity-var",
        Reader::Displayed("OMP_DISPLAY_AFFINITY", |text| Some(flag(text == "TRUE"))),
    ),
    icv(21, "debug-var", Reader::Process(is_debug_enabled)),
    icv(22, "thread-num-var", Reader::Thread(thread_number)),
    icv(23, "team-num-var", Reader::Thread(team_number)),
    icv(24, "league-size-var", Reader::Thread(league_size)),
    icv(25, "nteams-var", Reader::Variable(Global::MaxTeams)),
    icv(26, "teams-thread-limit-var", Reader::Variable(Global::TeamsThreadLimit)),
    icv(27, "gomp-spin-count-var", Reader::Variable(Global::SpinCount)),
    icv(28, "gomp-throttled-spin-count-var", Reader::Variable(Global::ThrottledSpinCount)),
    icv(29, "gomp-managed-threads-var", Reader::Variable(Global::ManagedThreads)),
    icv(30, "target-offload-var", Reader::Displayed("OMP_TARGET_OFFLOAD", offload_policy)),
    // The standard wants these under a prefix too. The last two are the names of OpenMP 5.0.
    icv(31, "ompd-num-procs-var", Reader::Variable(Global::Processors)),
    icv(32, "ompd-thread-num-var", Reader::Thread(thread_number)),
    icv(33, "ompd-team-size-var", Reader::Region(team_size)),
    icv(34, "ompd-final-task-var", Reader::Task(is_final)),
    icv(35, "ompd-implicit-task-var", Reader::Task(is_implicit)),
    icv(36, "ompd-final-var", Reader::Task(is_final)),
    icv(37, "ompd-implicit-var", Reader::Task(is_implicit)),
];

impl Icv {
    /// Those that `runtime` has, in order of id.
    pub fn all_in(runtime: &Runtime) -> impl Iterator<Item = &'static Self> {
        ICVS.iter().filter(|icv| icv.exists_in(runtime))
    }

    pub fn scope(&self) -> Scope {
        match self.reader {
            Reader::Variable(_) | Reader::Displayed(..) | Reader::Process(_) => {
                Scope::ADDRESS_SPACE
            }
            Reader::Thread(_) => Scope::THREAD,
            Reader::Region(_) => Scope::PARALLEL,
            Reader::Task(_) => Scope::TASK,
        }
    }

    fn exists_in(&self, runtime: &Runtime) -> bool {
        match self.reader {
            Reader::Variable(global) => runtime.layout.global(global).is_some(),
            Reader::Displayed(..) => runtime.display.is_some(),
            _ => true,
        }
    }

    /// The value of one that belongs to the address space.
    pub fn in_process(&self, view: &View) -> Result<Value> {
        match self.reader {
            Reader::Variable(global @ Global::AffinityFormat) => Ok(Value {
                text: view.program.text(view.global(global)?)?,
                number: None,
                has_more: false,
            }),
            Reader::Variable(global) => view.global(global).map(Value::from),
            Reader::Displayed(name, parse) => parse(&view.displayed_value(name)?).ok_or(Rc::ERROR),
            Reader::Process(read) => read(view),
            _ => Err(Rc::INCOMPATIBLE),
        }
    }
}

impl View<'_> {
    fn task_icvs(&self, task: Task) -> Result<u64> {
        match self.structure(task)? {
            0 => self.runtime.layout.global(Global::Icvs).ok_or(Rc::UNAVAILABLE),
            structure => self.at(structure, Field::Icvs),
        }
    }

    fn task_icv(&self, task: Task, field: Field) -> Result<u64> {
        self.get(self.task_icvs(task)?, field)
    }

    pub(crate) fn openmp_version(&self) -> Result<i64> {
        match self.runtime.display {
            None if self.runtime.layout.is_released => Ok(OPENMP_4_5),
            _ => self.displayed_value("_OPENMP")?.parse().map_err(|_| Rc::ERROR),
        }
    }

    /// The settings that the program started with, as `NAME=VALUE`.
    pub(crate) fn control_variables(&self) -> Result<Vec<String>> {
        if self.runtime.display.is_some() {
            return Ok(self
                .displayed()?
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect());
        }
        let icvs = self.runtime.layout.global(Global::Icvs).ok_or(Rc::UNAVAILABLE)?;
        let number = |value: Result<u64>| value.map(|value| value.to_string());
        let truth = |value: Result<u64>| value.map(|value| (value != 0).to_string().to_uppercase());
        let levels = self
            .global(Global::MaxActiveLevels)
            .or_else(|_| self.get(icvs, Field::MaxActiveLevels));
        let settings = [
            ("OMP_DYNAMIC", truth(self.get(icvs, Field::Dynamic))),
            ("OMP_THREAD_LIMIT", number(self.get(icvs, Field::ThreadLimit))),
            ("OMP_MAX_ACTIVE_LEVELS", number(levels)),
            ("OMP_CANCELLATION", truth(self.global(Global::Cancellation))),
            ("OMP_DEFAULT_DEVICE", number(self.get(icvs, Field::DefaultDevice))),
            ("OMP_MAX_TASK_PRIORITY", number(self.global(Global::MaxTaskPriority))),
            ("GOMP_SPINCOUNT", number(self.global(Global::SpinCount))),
        ];
        Ok(settings
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}={}", value.ok()?)))
            .collect())
    }
}

fn flag(is_set: bool) -> Value {
    u64::from(is_set).into()
}

/// A task holds the head of a list. The rest is the setting's items for the deeper levels.
fn list(
    view: &View,
    task: Task,
    head: u64,
    setting: &str,
    parse: fn(&str) -> Option<u64>,
) -> Value {
    let mut value = Value::from(head);
    let all = view.displayed_value(setting).unwrap_or_default();
    for item in all.split(',').skip(task.region.level as usize + 1).filter_map(parse) {
        value.text += &format!(",{item}");
        value.has_more = true;
    }
    value
}

fn thread_count(view: &View, task: Task) -> Result<Value> {
    let head = view.task_icv(task, Field::ThreadCount)?;
    Ok(list(view, task, head, "OMP_NUM_THREADS", |item| item.parse().ok()))
}

fn binding(view: &View, task: Task) -> Result<Value> {
    let number =
        |item: &str| (0..).zip(BINDINGS).find(|&(_, name)| name == item).map(|(number, _)| number);
    Ok(list(view, task, view.task_icv(task, Field::Bind)?, "OMP_PROC_BIND", number))
}

fn schedule(view: &View, task: Task) -> Result<Value> {
    let bits = view.task_icv(task, Field::Schedule)?;
    let (name, is_always_monotonic) = match bits & !MONOTONIC {
        1 => ("static", true),
        2 => ("dynamic", false),
        3 => ("guided", false),
        4 => ("auto", false),
        _ => return Err(Rc::ERROR),
    };
    let modifier = if bits & MONOTONIC == 0 || is_always_monotonic { "" } else { "monotonic:" };
    let text = format!("{modifier}{name},{}", chunk(view, task)?);
    Ok(Value { text, number: Some(bits as i64), has_more: true })
}

fn chunk(view: &View, task: Task) -> Result<i64> {
    view.get_signed(view.task_icvs(task)?, Field::Chunk)
}

fn default_device(view: &View, task: Task) -> Result<Value> {
    let device = view.get_signed(view.task_icvs(task)?, Field::DefaultDevice)?;
    // From version 14 on, libgomp chooses it when it first looks for devices.
    (device != i32::MIN.into()).then(|| device.into()).ok_or(Rc::UNAVAILABLE)
}

fn max_active_levels(view: &View, task: Task) -> Result<Value> {
    let levels = view
        .global(Global::MaxActiveLevels)
        .or_else(|_| view.task_icv(task, Field::MaxActiveLevels));
    levels.map(Value::from)
}

fn thread_limit(view: &View, task: Task) -> Result<Value> {
    Ok(view.task_icv(task, Field::ThreadLimit)?.min(i32::MAX as u64).into())
}

fn is_final(view: &View, task: Task) -> Result<Value> {
    Ok(flag(task.address != 0 && view.get(task.address, Field::Final)? != 0))
}

fn is_implicit(view: &View, task: Task) -> Result<Value> {
    Ok(flag(view.kind(task)? == TaskKind::Implicit))
}

fn team_size(view: &View, region: Region) -> Result<Value> {
    view.team_size(region).map(Value::from)
}

fn active_levels(view: &View, region: Region) -> Result<Value> {
    let active = view.get(view.seat_in(region)?.address, Field::ActiveLevel)?;
    (active <= region.level).then(|| active.into()).ok_or(Rc::ERROR)
}

fn thread_number(view: &View, thread: Thread) -> Result<Value> {
    Ok(view.seat(thread)?.ok_or(Rc::UNAVAILABLE)?.member.into())
}

fn team_number(view: &View, thread: Thread) -> Result<Value> {
    view.region(thread)?;
    view.global(Global::TeamNumber)
        .or_else(|_| view.get(thread.0, Field::TeamNumber))
        .map(Value::from)
}

fn league_size(view: &View, thread: Thread) -> Result<Value> {
    view.region(thread)?;
    let in_thread = |_| view.get(thread.0, Field::LastTeamNumber).map(|last| last.wrapping_add(1));
    view.global(Global::TeamCount).or_else(in_thread).map(Value::from)
}

/// It has a number too, without which LLVM's gdb plugin gives up on the whole list.
fn offload_policy(text: &str) -> Option<Value> {
    let number = ["DEFAULT", "MANDATORY", "DISABLED"].iter().position(|&name| name == text)?;
    Some(Value { text: text.to_lowercase(), ..Value::from(number as u64) })
}

fn wait_policy(text: &str) -> Option<Value> {
    Some(Value { text: text.to_lowercase(), ..flag(text == "ACTIVE") })
}

/// Whether the `ompd_bp_*` points are there and are passed.
fn is_debug_enabled(view: &View) -> Result<Value> {
    let has_own = view.global(Global::OmpdState).is_ok_and(|state| state & 1 == 1);
    Ok(flag(has_own || view.runtime.companion.is_some()))
}

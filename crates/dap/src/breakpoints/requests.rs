//! The five requests that each replace a group of breakpoints.

use std::path::PathBuf;

use engine::{Catch, Engine, OmpEvent, OmpSubject};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Breakpoints, Group, Options, Target};
use crate::memory::Reference;
use crate::protocol::{Json, Request, Result, bail, error};
use crate::sources;

/// The most breakpoints in one request.
const MAX_COUNT: usize = 1000;

type Wishes = Vec<(Result<Target>, Options)>;

#[derive(Deserialize)]
struct List<T> {
    #[serde(default = "Vec::new")]
    breakpoints: Vec<Wish<T>>,
}

#[derive(Deserialize)]
struct Wish<T> {
    #[serde(flatten)]
    target: T,
    #[serde(flatten)]
    options: Options,
}

#[derive(Deserialize)]
struct OfSource {
    source: Source,
    /// The protocol's older form.
    #[serde(default)]
    lines: Vec<u32>,
}

#[derive(Deserialize)]
struct Source {
    path: PathBuf,
}

#[derive(Deserialize)]
struct AtLine {
    line: u32,
}

#[derive(Deserialize)]
struct AtFunction {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AtInstruction {
    instruction_reference: String,
    offset: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnData {
    data_id: String,
    access_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filters {
    filters: Vec<String>,
    filter_options: Vec<Wish<OnEvent>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnEvent {
    filter_id: String,
}

/// What can be caught. The words after `catch` are a filter's id.
fn events() -> impl Iterator<Item = Catch> {
    let subjects = [OmpSubject::Parallel, OmpSubject::Task, OmpSubject::Target];
    let of_openmp = subjects.map(|subject| Catch::Omp(OmpEvent { subject, is_end: false }));
    // Each takes a row in the editor, above the user's breakpoints.
    let is_common = |event: &Catch| !matches!(event, Catch::Rethrow | Catch::Vfork);
    Catch::ALL.into_iter().map(|(event, _)| event).filter(is_common).chain(of_openmp)
}

pub fn exception_filters() -> Json {
    let filter = |event: Catch| {
        let is_of_cpp = matches!(event, Catch::Throw | Catch::Rethrow | Catch::Catch);
        let label = format!("{}{}", if is_of_cpp { "C++ " } else { "" }, event.name());
        json!({"filter": event.name(), "label": label, "supportsCondition": true})
    };
    events().map(filter).collect()
}

fn listed<T: DeserializeOwned>(
    request: &Request,
    target: impl Fn(T) -> Result<Target>,
) -> Result<Wishes> {
    let wishes = request.arguments::<List<T>>()?.breakpoints.into_iter();
    Ok(wishes.map(|wish| (target(wish.target), wish.options)).collect())
}

fn filters(Filters { filters, filter_options }: Filters) -> Wishes {
    let plain = filters.into_iter().map(|id| (id, Options::default()));
    let all = plain.chain(filter_options.into_iter().map(|it| (it.target.filter_id, it.options)));
    let target = |id: String| {
        let event = events().find(|event| event.name() == id);
        event.map(Target::Event).ok_or_else(|| error!("There is no filter \"{id}\"."))
    };
    all.map(|(id, options)| (target(id), options)).collect()
}

impl Breakpoints {
    pub fn is_setter(command: &str) -> bool {
        let kind = command.strip_prefix("set").and_then(|rest| rest.strip_suffix("Breakpoints"));
        matches!(kind, Some("" | "Function" | "Instruction" | "Data" | "Exception"))
    }

    /// Answers a request for which [`Self::is_setter`] holds.
    pub fn set(&mut self, engine: &mut Engine, request: &Request) -> Result {
        let (group, wishes) = match request.ticket.command.as_str() {
            "setBreakpoints" => self.lines(engine, request)?,
            "setFunctionBreakpoints" => {
                let target = |it: AtFunction| Ok(Target::Function(it.name.trim().into()));
                (Group::Functions, listed(request, target)?)
            }
            "setInstructionBreakpoints" => {
                let target = |it: AtInstruction| {
                    Ok(Target::Address(
                        Reference::parse(&it.instruction_reference, it.offset)?.address,
                    ))
                };
                (Group::Instructions, listed(request, target)?)
            }
            "setDataBreakpoints" => {
                let target = |it: OnData| Ok(Target::Data(it.data_id, it.access_type));
                (Group::Data, listed(request, target)?)
            }
            _ => (Group::Events, filters(request.arguments()?)),
        };
        if wishes.len() > MAX_COUNT {
            bail!("One request may set at most {MAX_COUNT} breakpoints.");
        }
        Ok(self.replace(engine, group, wishes))
    }

    fn lines(&self, engine: &mut Engine, request: &Request) -> Result<(Group, Wishes)> {
        let OfSource { source: Source { path }, lines } = request.arguments()?;
        let file = sources::as_compiled(engine, &path);
        let target = |line: u32| match line.checked_sub(self.first_line) {
            Some(index) => Ok(Target::Line(file.clone(), index.saturating_add(1))),
            None => bail!("Lines are counted from 1."),
        };
        let mut wishes = listed(request, |it: AtLine| target(it.line))?;
        if wishes.is_empty() {
            wishes.extend(lines.into_iter().map(|line| (target(line), Options::default())));
        }
        Ok((Group::Source(sources::identity(&path)), wishes))
    }
}

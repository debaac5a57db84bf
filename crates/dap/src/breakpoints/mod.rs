//! The editor's breakpoints, kept in step with the engine's. Their ids are the engine's numbers.

mod data;
mod requests;
mod syntax;

use std::collections::BTreeMap;
use std::path::PathBuf;

use engine::{Breakpoint, BreakpointKind, Catch, Engine, Place};
pub use requests::exception_filters;
use serde::Deserialize;
use serde_json::json;
use symbols::{FileAddress, SourceLine};

use crate::handles::Table;
use crate::memory::module_at;
use crate::outbox::Outbox;
use crate::protocol::{Json, Result, bail};
use crate::sources;

/// The breakpoints that one request replaces.
#[derive(Clone, PartialEq)]
enum Group {
    Source(PathBuf),
    Functions,
    Instructions,
    Data,
    Events,
}

#[derive(Clone, PartialEq)]
enum Target {
    /// In a file, by the name that it was compiled under.
    Line(String, u32),
    Function(String),
    Address(u64),
    /// A `dataId`, and a kind of access.
    Data(String, Option<String>),
    Event(Catch),
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

/// Editors send an empty text for an option that has been cleared.
fn given(option: &Option<String>) -> Option<&str> {
    option.as_deref().filter(|text| !text.trim().is_empty())
}

struct Entry {
    group: Group,
    target: Target,
    options: Options,
    /// What the editor was told last.
    state: State,
}

#[derive(PartialEq)]
enum State {
    Pending,
    Disabled,
    Set(Option<SourceLine>),
}

impl State {
    fn of(breakpoint: &Breakpoint) -> Self {
        let has_place =
            matches!(breakpoint.kind, BreakpointKind::Code(_) | BreakpointKind::Dprintf(..));
        let lines = breakpoint.locations.iter().filter_map(|it| it.code.source.clone());
        match breakpoint.is_enabled {
            false => Self::Disabled,
            true if has_place && breakpoint.locations.is_empty() => Self::Pending,
            true => Self::Set(lines.min_by_key(|source| source.line).filter(|_| has_place)),
        }
    }
}

#[derive(Default)]
pub struct Breakpoints {
    entries: BTreeMap<u32, Entry>,
    watchable: Table<data::Watchable>,
    first_line: u32,
    /// Whether the program was started to run without stops.
    pub are_off: bool,
    /// The one that serves `stopOnEntry`, which the editor does not see.
    pub entry: Option<u32>,
}

impl Breakpoints {
    pub fn new(first_line: u32) -> Self {
        Self { first_line, ..Self::default() }
    }

    /// The `reason` of a stop at a breakpoint in the code.
    pub fn stop_reason(&self, number: u32) -> &'static str {
        match self.entries.get(&number).map(|entry| &entry.group) {
            Some(Group::Functions) => "function breakpoint",
            Some(Group::Instructions) => "instruction breakpoint",
            _ => "breakpoint",
        }
    }

    /// Makes `wishes` the whole of a group. One that is there already keeps its id and its counts.
    fn replace(
        &mut self,
        engine: &mut Engine,
        group: Group,
        wishes: Vec<(Result<Target>, Options)>,
    ) -> Json {
        let mut spare: Vec<u32> = self
            .entries
            .iter()
            .filter(|(_, it)| it.group == group)
            .map(|(number, _)| *number)
            .collect();
        let mut claim = |(target, options): &(Result<Target>, Options)| {
            let target = target.as_ref().ok()?;
            let at = spare.iter().position(|number| self.entries[number].is(target, options))?;
            Some(spare.remove(at))
        };
        let kept: Vec<Option<u32>> = wishes.iter().map(&mut claim).collect();
        // The old ones go first, since they may hold debug registers that the new ones need.
        spare.into_iter().for_each(|number| self.delete(engine, number));

        let mut answers = Vec::new();
        for ((target, options), kept) in wishes.into_iter().zip(kept) {
            let number = kept.map_or_else(|| self.add(engine, &group, target?, options), Ok);
            answers.push(match number {
                Ok(number) => self.describe(engine, number),
                Err(cause) => {
                    json!({"verified": false, "reason": "failed", "message": cause.to_string()})
                }
            });
        }
        json!({"breakpoints": answers})
    }

    fn add(
        &mut self,
        engine: &mut Engine,
        group: &Group,
        target: Target,
        options: Options,
    ) -> Result<u32> {
        if self.are_off {
            bail!("The program was started without debugging.");
        }
        let rule = given(&options.hit_condition).map(syntax::HitRule::parse).transpose()?;
        let log = given(&options.log_message).map(syntax::printf_arguments).transpose()?;
        let at = |place: Place| match log {
            Some(arguments) => BreakpointKind::Dprintf(place, arguments),
            None => BreakpointKind::Code(place),
        };
        let kind = match &target {
            Target::Line(file, line) => at(Place::Line(file.clone(), *line)),
            Target::Function(name) => at(Place::Function(name.clone(), None)),
            Target::Address(address) => at(place_at(engine, *address)),
            Target::Data(id, access) => self.watch(id, access.as_deref())?,
            Target::Event(event) => BreakpointKind::Catch(*event),
        };
        let condition = given(&options.condition).map(String::from);
        let number =
            engine.add_breakpoint(kind, engine::Request { condition, ..Default::default() })?;
        let state = State::of(engine.breakpoint(number)?);
        self.entries.insert(number, Entry { group: group.clone(), target, options, state });
        rule.unwrap_or_default().apply(engine, number)?;
        // This reads a watched value afresh, which may have changed since it was offered.
        engine.enable_breakpoint(number, None, true)?;
        Ok(number)
    }

    fn delete(&mut self, engine: &mut Engine, number: u32) {
        self.entries.remove(&number);
        // It fails only for one that is gone.
        let _ = engine.delete_breakpoint(number);
    }

    /// Prepares for a new run: hits are counted from the start, and watched addresses mean nothing.
    pub fn rewind(&mut self, engine: &mut Engine) {
        self.watchable.clear();
        let data = self.entries.iter().filter(|(_, entry)| entry.group == Group::Data);
        // Each fails only for a breakpoint that is gone.
        for number in data.map(|(number, _)| *number).chain(self.entry.take()) {
            let _ = engine.delete_breakpoint(number);
        }
        for (&number, entry) in &self.entries {
            let rule = given(&entry.options.hit_condition).map(syntax::HitRule::parse);
            let _ = rule.map(|rule| rule?.apply(engine, number));
        }
    }

    fn describe(&self, engine: &mut Engine, number: u32) -> Json {
        let mut described = json!({"id": number, "verified": false});
        let Some(entry) = self.entries.get(&number) else { return described };
        match &entry.state {
            State::Disabled => described["message"] = "It is disabled in the debug console.".into(),
            State::Pending => {
                described["reason"] = "pending".into();
                if let Ok(BreakpointKind::Code(place) | BreakpointKind::Dprintf(place, _)) =
                    engine.breakpoint(number).map(|breakpoint| &breakpoint.kind)
                {
                    described["message"] =
                        engine.locate(place).err().map(|it| it.to_string()).into();
                }
            }
            State::Set(None) => described["verified"] = true.into(),
            State::Set(Some(SourceLine { file, line })) => {
                described["verified"] = true.into();
                described["line"] = (line.saturating_sub(1) + self.first_line).into();
                // The editor knows its own file, perhaps under another name than ours.
                if !matches!(entry.group, Group::Source(_)) {
                    described["source"] =
                        sources::path_of(engine, file).map(|it| sources::source(&it)).into();
                }
            }
        }
        described
    }

    /// Tells the editor what libraries, hits and console commands have done to breakpoints.
    pub fn report_changes(&mut self, engine: &mut Engine, outbox: &Outbox) {
        let report = |reason: &str, breakpoint: Json| {
            outbox.event("breakpoint", json!({"reason": reason, "breakpoint": breakpoint}))
        };
        for (number, _) in
            self.entries.extract_if(.., |&number, _| engine.breakpoint(number).is_err())
        {
            report("removed", json!({"id": number, "verified": false}));
        }
        let all = engine.breakpoints().filter(|breakpoint| Some(breakpoint.number) != self.entry);
        for (number, state) in all.map(|it| (it.number, State::of(it))).collect::<Vec<_>>() {
            match (self.entries.get_mut(&number), &state) {
                (Some(entry), _) if entry.state != state => {
                    entry.state = state;
                    report("changed", self.describe(engine, number));
                }
                // From now on the editor lists it with its own for that file.
                (None, State::Set(Some(SourceLine { file, line }))) => {
                    let Some(path) = sources::path_of(engine, file) else { continue };
                    let group = Group::Source(sources::identity(&path));
                    let target = Target::Line(file.path.to_string_lossy().into(), *line);
                    self.entries.insert(
                        number,
                        Entry { group, target, options: Options::default(), state },
                    );
                    let mut described = self.describe(engine, number);
                    described["source"] = sources::source(&path);
                    report("new", described);
                }
                _ => {}
            }
        }
    }
}

impl Entry {
    /// Some editors go on naming the line that the user chose, and some the one that has code.
    fn is(&self, target: &Target, options: &Options) -> bool {
        let is_there = match (target, &self.target, &self.state) {
            (Target::Line(_, wanted), _, State::Set(Some(source))) if *wanted == source.line => {
                true
            }
            (wanted, own, _) => wanted == own,
        };
        is_there && self.options == *options
    }
}

fn place_at(engine: &Engine, address: u64) -> Place {
    let home = module_at(engine, address);
    Place::Address {
        expression: format!("{address:#x}"),
        address: home.as_ref().map_or(FileAddress(address), |loaded| loaded.to_file(address)),
        module: home.map(|loaded| loaded.module),
    }
}

//! The tree of variables: its pages, how a value is shown, and assignments.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use engine::Engine;
use eval::{Expression, Format, Options, Part, Shape, Style, Value};
use serde::Deserialize;
use serde_json::json;

use crate::handles::FrameAt;
use crate::memory::Reference;
use crate::protocol::{Json, Result, ValueFormat, bail, error};
use crate::scopes;
use crate::session::Session;

/// What an editor that asks for no page gets. A last row then leads to the rest.
const UNASKED_PAGE: u64 = 1000;
const MAX_PAGE: u64 = 10_000;
/// The most elements, and the most characters, in the line of a value that can be opened.
const SUMMARY_ELEMENTS: usize = 50;
const SUMMARY_LENGTH: usize = 200;

/// From where values are seen.
#[derive(Clone, Copy)]
pub struct View {
    pub frame: Option<FrameAt>,
    /// A lane of the frame's wave, if not its current one.
    pub lane: Option<u32>,
}

#[derive(Clone)]
pub enum Content {
    /// With the value that a callee has just returned.
    Locals(Option<Value>),
    Registers {
        are_wide: bool,
    },
    OpenMp,
    Tasks,
    ControlVariables,
    Lanes,
    /// The parts of a value, from this position on.
    Parts {
        of: Part,
        first: u64,
        is_hex: bool,
    },
}

/// What a `variablesReference` stands for.
pub struct Container {
    view: View,
    content: Content,
    /// The values that the editor has been given, by the names that it was given for them.
    served: HashMap<String, Part>,
}

impl Container {
    pub fn new(view: View, content: Content) -> Self {
        Self { view, content, served: HashMap::new() }
    }
}

pub enum Row {
    Part { part: Part, is_hex: bool },
    Text { name: String, text: String, content: Option<Content>, lane: Option<u32> },
}

impl From<Part> for Row {
    fn from(part: Part) -> Self {
        Self::Part { part, is_hex: false }
    }
}

impl Row {
    pub fn text(name: &str, text: &str) -> Self {
        Self::Text { name: name.into(), text: text.into(), content: None, lane: None }
    }

    pub fn folder(name: &str, text: &str, content: Content) -> Self {
        Self::Text { name: name.into(), text: text.into(), content: Some(content), lane: None }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variables {
    variables_reference: i64,
    filter: Option<String>,
    start: Option<u64>,
    count: Option<u64>,
    format: Option<ValueFormat>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetVariable {
    variables_reference: i64,
    name: String,
    value: String,
    format: Option<ValueFormat>,
}

/// The rows in `page`, and whether they are the elements of something.
fn rows(
    engine: &mut Engine,
    options: Options,
    content: Content,
    page: Range<u64>,
) -> Result<(Vec<Row>, bool)> {
    let all = match content {
        Content::Locals(returned) => scopes::locals(engine, returned),
        Content::Registers { are_wide } => scopes::registers(engine, are_wide)?,
        Content::OpenMp => scopes::openmp(engine)?,
        Content::Tasks => scopes::tasks(engine)?,
        Content::ControlVariables => scopes::control_variables(engine)?,
        Content::Lanes => scopes::lanes(engine)?,
        Content::Parts { of, first, is_hex } => {
            let context = engine.context();
            let page = first.saturating_add(page.start)..first.saturating_add(page.end);
            let parts = of.parts(page, &context, options.language).into_iter();
            let is_indexed = matches!(of.shape(&context, options.language), Shape::Indexed(_));
            return Ok((
                parts.map(|part| Row::Part { part, is_hex }).collect(),
                is_indexed && first == 0,
            ));
        }
    };
    Ok((all.into_iter().take(page.end as usize).skip(page.start as usize).collect(), false))
}

impl Session {
    /// Does `work` with the view's frame and lane selected, and the print settings for them.
    pub fn in_view<T>(
        &mut self,
        view: View,
        work: impl FnOnce(&mut Engine, Options) -> Result<T>,
    ) -> Result<T> {
        self.select(view.frame)?;
        let options = self.console.print_options();
        match view.frame {
            Some(frame) => {
                self.engine().in_lane(frame.thread, view.lane, |it| work(it, options))?
            }
            None => work(self.engine(), options),
        }
    }

    pub fn variables(&mut self, wanted: Variables) -> Result {
        let reference = wanted.variables_reference;
        let container = self.handles.containers.get(reference)?;
        let (view, content) = (container.view, container.content.clone());
        let (start, asked) = (wanted.start.unwrap_or(0), wanted.count.filter(|&count| count > 0));
        let count = asked.unwrap_or(UNASKED_PAGE).min(MAX_PAGE);
        let page = start..start.saturating_add(count + 1);
        let (mut rows, are_indexed) =
            self.in_view(view, |engine, options| rows(engine, options, content.clone(), page))?;
        if wanted.filter.is_some_and(|filter| (filter == "indexed") != are_indexed) {
            rows.clear();
        }
        let has_more = rows.len() as u64 > count && asked != Some(count);
        rows.truncate(count as usize);
        if let (Content::Parts { of, first, is_hex }, true) = (content, has_more) {
            let first = first.saturating_add(start).saturating_add(count);
            rows.push(Row::folder("…", "more", Content::Parts { of, first, is_hex }));
        }

        let (mut shown, mut names) = (Vec::new(), HashSet::new());
        for (position, row) in (start..).zip(rows) {
            shown.push(match row {
                Row::Part { part, is_hex } => {
                    // The editor tells rows apart by their names, which a multimap's keys are not.
                    let is_new = names.insert(part.name.clone());
                    let name = if is_new {
                        part.name.clone()
                    } else {
                        format!("{} #{position}", part.name)
                    };
                    self.handles
                        .containers
                        .get(reference)?
                        .served
                        .insert(name.clone(), part.clone());
                    let is_hex = is_hex || wanted.format.unwrap_or_default().hex;
                    let mut variable = self.show(view, part, is_hex)?;
                    variable["name"] = name.into();
                    variable
                }
                Row::Text { name, text, content, lane } => {
                    let view = View { lane: lane.or(view.lane), ..view };
                    let inner =
                        content.map(|it| self.handles.containers.add(Container::new(view, it)));
                    let hint = json!({"kind": "virtual", "attributes": ["readOnly"]});
                    json!({
                        "value": text,
                        "variablesReference": inner.unwrap_or(0),
                        "presentationHint": (name != scopes::CURRENT_LANE).then_some(hint),
                        "name": name,
                    })
                }
            });
        }
        Ok(json!({"variables": shown}))
    }

    /// What the protocol says of a value wherever it appears.
    pub fn show(&mut self, view: View, part: Part, is_hex: bool) -> Result {
        let wave = view.frame.map(|frame| frame.thread).filter(|thread| thread.is_wave());
        // In another lane, the same expression would mean another value.
        let is_nameable = wave.is_none_or(|wave| {
            view.lane.is_none_or(|lane| lane == self.console.engine().current_lane(wave))
        });
        let has_memory = self.client.supports_memory_references != Some(false);
        let has_types = self.client.supports_variable_type != Some(false);
        let (mut shown, shape, lane) = self.in_view(view, |engine, options| {
            let lane = wave.map(|wave| engine.current_lane(wave));
            let value = part.value.as_ref().ok();
            let memory = value.filter(|_| has_memory).and_then(|value| Reference::of(engine, value));
            let context = engine.context();
            let shape = part.shape(&context, options.language);
            let shown = json!({
                "value": summary(&part, shape, &context, is_hex, options),
                "type": value.filter(|_| has_types).map(|value| value.ty().brief_name(options.language)),
                "evaluateName": part.expression.as_ref().filter(|_| is_nameable),
                "memoryReference": memory.map(|reference| reference.to_string()),
                "variablesReference": 0,
            });
            Ok((shown, shape, lane))
        })?;
        if let Shape::Indexed(count) = shape {
            shown["indexedVariables"] = count.min(i32::MAX as u64).into();
        }
        if shape != Shape::Leaf {
            let content = Content::Parts { of: part, first: 0, is_hex };
            let container = Container::new(View { lane, ..view }, content);
            shown["variablesReference"] = self.handles.containers.add(container).into();
        }
        Ok(shown)
    }

    /// The value that has this name in a container.
    pub fn child(&mut self, reference: i64, name: &str) -> Result<(View, Part)> {
        if self.handles.containers.get(reference)?.served.is_empty() {
            let (filter, start, count, format) = Default::default();
            self.variables(Variables {
                variables_reference: reference,
                filter,
                start,
                count,
                format,
            })?;
        }
        let container = self.handles.containers.get(reference)?;
        let part =
            container.served.get(name).ok_or_else(|| error!("\"{name}\" is no variable here."))?;
        Ok((container.view, part.clone()))
    }

    pub fn set_variable(&mut self, change: SetVariable) -> Result {
        let container = self.handles.containers.get(change.variables_reference)?;
        if let (Content::Lanes, scopes::CURRENT_LANE, Some(frame)) =
            (&container.content, change.name.as_str(), container.view.frame)
        {
            let Ok(lane) = change.value.trim().parse() else { bail!("A lane is a number.") };
            self.engine().select_lane(frame.thread, lane)?;
            self.invalidate_variables();
            return Ok(json!({"value": lane.to_string()}));
        }
        let (view, part) = self.child(change.variables_reference, &change.name)?;
        self.assign(view, part, &change.value, change.format)
    }

    pub fn assign(
        &mut self,
        view: View,
        mut part: Part,
        text: &str,
        format: Option<ValueFormat>,
    ) -> Result {
        let target = part.value.clone()?;
        part.value = Ok(self.in_view(view, |engine, options| {
            let context = engine.context();
            Ok(Expression::parse(text, options.language, &context)?.assign_to(&target, &context)?)
        })?);
        self.invalidate_variables();
        self.show(view, part, format.unwrap_or_default().hex)
    }
}

/// A value in one line, which is cut short if the value can be opened for the rest.
fn summary(
    part: &Part,
    shape: Shape,
    context: &dyn eval::Context,
    is_hex: bool,
    options: Options,
) -> String {
    let format = is_hex.then_some(Format::Hex);
    let mut options = Options { style: Style::Nested, pretty: false, format, ..options };
    if shape == Shape::Leaf {
        return eval::format_variable(&part.value, context, &options);
    }
    (options.elements, options.max_depth) = (Some(SUMMARY_ELEMENTS), 2);
    let text = eval::format_variable(&part.value, context, &options);
    match text.char_indices().nth(SUMMARY_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// `evaluate` has its own name for the value.
pub fn as_result(mut shown: Json) -> Json {
    shown["result"] = shown["value"].take();
    shown["evaluateName"].take();
    shown
}

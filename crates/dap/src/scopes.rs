//! A frame's scopes, and the rows in each: locals, registers, OpenMP's state, and lanes.

use engine::{Engine, LaneState, OmpState, ThreadId};
use eval::{Context, Expression, Language, Part, RegisterKind};
use serde::Deserialize;
use serde_json::json;

use crate::protocol::{Result, error};
use crate::session::Session;
use crate::variables::{Container, Content, Row, View};

/// The row of the scope "Lanes" that can be set to select a lane.
pub const CURRENT_LANE: &str = "current lane";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scopes {
    frame_id: i64,
}

impl Session {
    pub fn scopes(&mut self, Scopes { frame_id }: Scopes) -> Result {
        let Some(frame) = self.handles.frame(frame_id)? else { return Ok(json!({"scopes": []})) };
        self.select(Some(frame))?;
        let is_in_focus = Some(frame.thread) == self.focus && frame.level == 0;
        let returned = self.handles.returned.clone().filter(|_| is_in_focus);
        let engine = self.engine();
        let owner = owner(engine)?;
        // The device has its own copies of mapped variables, which these are not.
        let side = if frame.thread.is_wave() && !owner.is_wave() { " (on the host)" } else { "" };
        let mut scopes = vec![(format!("Locals{side}"), Content::Locals(returned), Some("locals"))];
        if engine.context().convenience("_omp_level")?.is_some() {
            scopes.push(("OpenMP".into(), Content::OpenMp, None));
        }
        if owner == frame.thread && owner.is_wave() {
            scopes.push(("Lanes".into(), Content::Lanes, None));
        }
        scopes.push((
            "Registers".into(),
            Content::Registers { are_wide: false },
            Some("registers"),
        ));
        let view = View { frame: Some(frame), lane: None };
        let show = |(name, content, hint)| {
            // Editors open the other scopes at every stop.
            let is_long = matches!(content, Content::Lanes | Content::Registers { .. });
            let reference = self.handles.containers.add(Container::new(view, content));
            json!({"name": name, "variablesReference": reference, "expensive": is_long, "presentationHint": hint})
        };
        Ok(json!({"scopes": scopes.into_iter().map(show).collect::<Vec<_>>()}))
    }
}

/// The thread that the selected frame belongs to, which may be an opener or a launcher.
fn owner(engine: &Engine) -> Result<ThreadId> {
    engine.selected_frame()?.thread().ok_or_else(|| error!("The frame has no thread."))
}

/// Arguments come first, but an inner variable of the same name hides one.
pub fn locals(engine: &mut Engine, returned: Option<eval::Value>) -> Vec<Row> {
    let context = engine.context();
    let arguments = eval::arguments(&context).unwrap_or_default();
    let (count, mut names) = (arguments.len(), std::collections::HashSet::new());
    let all = eval::locals(&context).unwrap_or_default().into_iter().chain(arguments);
    let part = |(name, value): eval::Variable| match names.insert(name.clone()) {
        true => Part::new(name.clone(), value, Some(name)),
        false => Part::new(format!("{name} (hidden)"), value, None),
    };
    let mut parts: Vec<_> = all.map(part).collect();
    parts.rotate_right(count);
    let returned = returned.map(|value| Part::new("(returned)".into(), Ok(value), None));
    returned.into_iter().chain(parts).map(Row::from).collect()
}

fn evaluated(context: &dyn Context, name: &str, expression: String) -> Part {
    let value = Expression::parse(&expression, Language::C, context);
    Part::new(name.into(), value.and_then(|it| it.evaluate(context)), Some(expression))
}

/// The integer registers and a row that holds the rest, or that rest.
pub fn registers(engine: &mut Engine, are_wide: bool) -> Result<Vec<Row>> {
    let mut names = engine.register_names(false)?;
    if are_wide {
        names = engine.register_names(true)?.into_iter().filter(|it| !names.contains(it)).collect();
    }
    let context = engine.context();
    let row = |name: &String| {
        use RegisterKind::{Integer, Lanes, Unsigned};
        let kind = context.named_register(name).ok().flatten().map(|register| register.kind);
        let is_hex = matches!(kind, Some(Integer | Unsigned | Lanes));
        Row::Part { part: evaluated(&context, name, format!("${name}")), is_hex }
    };
    let rest = Row::folder("vector registers", "", Content::Registers { are_wide: true });
    Ok(names.iter().map(row).chain((!are_wide).then_some(rest)).collect())
}

pub fn openmp(engine: &mut Engine) -> Result<Vec<Row>> {
    let thread = owner(engine)?;
    let context = engine.context();
    let number = |name| evaluated(&context, name, format!("$_omp_{name}"));
    let numbers = ["thread_num", "num_threads", "level", "team_num"].map(number).into_iter();
    let is_known = |part: &Part| part.value.as_ref().is_ok_and(|value| !value.ty().is_void());
    let mut rows: Vec<Row> = numbers.filter(is_known).map(Row::from).collect();
    drop(context);
    let of_host = || engine.omp_threads().ok()?.into_iter().find(|it| it.id == thread)?.status.ok();
    let state = engine.omp_wave(thread).map(|wave| wave.state).or_else(|| Some(of_host()?.1));
    rows.extend(state.iter().map(|state| Row::text("state", &cli::state_text(state))));
    if !thread.is_wave() && state != Some(OmpState::Idle) {
        rows.push(Row::folder("tasks", "", Content::Tasks));
        rows.push(Row::folder("control variables", "", Content::ControlVariables));
    }
    Ok(rows)
}

pub fn tasks(engine: &mut Engine) -> Result<Vec<Row>> {
    engine.select_thread(owner(engine)?);
    let tasks = engine.omp_tasks()?;
    let ancestor = |(index, task)| {
        let name = if index == 0 { "current".into() } else { format!("ancestor {index}") };
        Row::text(&name, &cli::task_text(task))
    };
    let mut rows: Vec<_> = tasks.chain.iter().enumerate().map(ancestor).collect();
    rows.push(Row::text("running in the team", &tasks.running.len().to_string()));
    rows.extend(tasks.queued.map(|all| Row::text("queued in the team", &all.len().to_string())));
    Ok(rows)
}

pub fn control_variables(engine: &mut Engine) -> Result<Vec<Row>> {
    engine.select_thread(owner(engine)?);
    let row =
        |it: &engine::OmpIcv| Row::text(&it.name, it.value.as_deref().unwrap_or("<unavailable>"));
    Ok(engine.omp_icvs()?.iter().map(row).collect())
}

/// Where lanes are threads, an active one opens to its own values of the frame's variables.
pub fn lanes(engine: &mut Engine) -> Result<Vec<Row>> {
    let wave = owner(engine)?;
    let are_threads = engine.lanes_as_threads(wave).is_some();
    let mut rows = vec![Row::text(CURRENT_LANE, &engine.current_lane(wave).to_string())];
    for lane in engine.lanes(wave)? {
        let (state, has_variables) = match lane.state {
            LaneState::Active => ("active", are_threads),
            LaneState::Inactive => ("inactive", false),
            LaneState::Unused => continue,
        };
        rows.push(Row::Text {
            name: format!("lane {}", lane.number),
            text: format!("{state}, {}", lane.target_id),
            content: has_variables.then_some(Content::Locals(None)),
            lane: Some(lane.number),
        });
    }
    Ok(rows)
}

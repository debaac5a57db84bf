//! What the editor may watch. A `dataId` stands for watchpoints that are made but not yet set.

use engine::{BreakpointKind, WatchAccess};
use eval::Language;
use serde::Deserialize;
use serde_json::json;

use super::Breakpoints;
use crate::protocol::{Result, bail, error, parse_address};
use crate::session::Session;
use crate::variables::View;

const ACCESSES: [(&str, WatchAccess); 3] =
    [("write", WatchAccess::Write), ("read", WatchAccess::Read), ("readWrite", WatchAccess::Any)];

/// A watchpoint for each kind of access that can be watched.
pub type Watchable = Vec<(&'static str, BreakpointKind)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataBreakpointInfo {
    variables_reference: Option<i64>,
    name: String,
    frame_id: Option<i64>,
    bytes: Option<u32>,
    as_address: Option<bool>,
}

impl Breakpoints {
    pub(super) fn watch(&mut self, id: &str, access: Option<&str>) -> Result<BreakpointKind> {
        let watchable = id.parse().ok().and_then(|number| self.watchable.get(number).ok());
        let watchable = watchable.ok_or_else(|| error!("That data belongs to an earlier run."))?;
        let access = access.unwrap_or("write");
        let found = watchable.iter().find(|(name, _)| *name == access).map(|(_, it)| it.clone());
        found.ok_or_else(|| error!("The access \"{access}\" cannot be watched there."))
    }
}

impl Session {
    pub fn data_breakpoint_info(&mut self, wanted: DataBreakpointInfo) -> Result {
        Ok(match self.watchable(wanted) {
            Err(cause) => json!({"dataId": null, "description": cause.to_string()}),
            Ok((text, watchable)) => {
                let accesses: Vec<_> = watchable.iter().map(|(name, _)| *name).collect();
                let id = self.link.breakpoints.borrow_mut().watchable.add(watchable);
                json!({"dataId": id.to_string(), "description": text, "accessTypes": accesses})
            }
        })
    }

    fn watchable(&mut self, wanted: DataBreakpointInfo) -> Result<(String, Watchable)> {
        let (view, text) = match wanted.variables_reference.filter(|&reference| reference != 0) {
            Some(reference) => match self.child(reference, &wanted.name)? {
                (view, eval::Part { expression: Some(text), .. }) => (view, text),
                _ => bail!("No expression names this value, so it cannot be watched."),
            },
            None => {
                (View { frame: self.frame_or_focus(wanted.frame_id)?, lane: None }, wanted.name)
            }
        };
        self.in_view(view, |engine, options| {
            let is_fortran = options.language == Language::Fortran;
            let text = match (wanted.as_address == Some(true), wanted.bytes) {
                (false, None) => text,
                _ if is_fortran => bail!("In a Fortran frame, only variables can be watched."),
                (true, bytes) => {
                    format!("*(char (*)[{}]) {:#x}", bytes.unwrap_or(1), parse_address(&text)?)
                }
                (false, Some(bytes)) => format!("*(char (*)[{bytes}]) &({text})"),
            };
            // A variable's watchpoint ends with its scope. Any other stays with its address.
            let by_location = !text.chars().all(|it| it.is_alphanumeric() || it == '_');
            let mut made = ACCESSES.into_iter().map(|(name, access)| {
                engine.new_watch(&text, access, by_location).map(|watch| (name, watch))
            });
            let first = made.next().transpose()?;
            let all = first.into_iter().chain(made.flatten()).collect();
            Ok((text, all))
        })
    }
}

//! A frame's name, with the details that the editor asks for.

use engine::StackFrame;
use eval::{Format, Options, Style};
use serde::Deserialize;

use crate::session::Session;

/// The protocol's `StackFrameFormat`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameFormat {
    hex: Option<bool>,
    parameters: Option<bool>,
    parameter_types: Option<bool>,
    parameter_names: Option<bool>,
    parameter_values: Option<bool>,
    line: Option<bool>,
    module: Option<bool>,
}

impl Session {
    /// At most `app!scale(int n=3) line 7`.
    pub fn frame_name(&mut self, shown: &StackFrame, format: FrameFormat) -> String {
        let mut name = shown.frame.name().unwrap_or_else(|| format!("{:#x}", shown.frame.pc()));
        let module = shown.frame.module().and_then(|it| it.module.path().file_name());
        if let (Some(module), Some(true)) = (module, format.module) {
            name = format!("{}!{name}", module.display());
        }
        if format.parameters == Some(true) {
            name += &format!("({})", self.parameters(shown, format).join(", "));
        }
        if let (Some(source), Some(true)) = (shown.source(), format.line) {
            name += &format!(" line {}", source.line);
        }
        name
    }

    fn parameters(&mut self, shown: &StackFrame, format: FrameFormat) -> Vec<String> {
        let options = Options {
            pretty: false,
            format: (format.hex == Some(true)).then_some(Format::Hex),
            ..self.console.options_in(shown, Style::Summary)
        };
        let context = self.engine().context_of(shown);
        let describe = |(name, value): eval::Variable| {
            let has_type = value.as_ref().ok().filter(|_| format.parameter_types == Some(true));
            let type_name = has_type.map(|it| it.ty().brief_name(options.language));
            let name = (format.parameter_names != Some(false)).then_some(name);
            let declaration = Vec::from_iter(type_name.into_iter().chain(name)).join(" ");
            match format.parameter_values {
                Some(false) => declaration,
                _ if declaration.is_empty() => eval::format_variable(&value, &context, &options),
                _ => format!("{declaration}={}", eval::format_variable(&value, &context, &options)),
            }
        };
        eval::arguments(&context).unwrap_or_default().into_iter().map(describe).collect()
    }
}

//! Between addresses, symbols and lines.

use symbols::{LineEntry, LoadedModule, ThreadView};

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail};
use crate::output::say;
use crate::parse::required;

pub(super) const COMMANDS: &[Command] = &[
    command("info line [LOCATION]", info_line, "Say which addresses a source line has.")
        .example("info line saxpy.c:11"),
    command("info symbol ADDRESS", info_symbol, "Say which symbol an address is in.")
        .example("info symbol $pc"),
    command("info address NAME", info_address, "Say where a function or a variable is.")
        .example("info address main"),
];

impl Console {
    fn module_at(&mut self, address: u64) -> Option<LoadedModule> {
        LoadedModule::holding(self.engine.context().modules(), address).cloned()
    }

    pub(crate) fn line_at(&mut self, address: u64) -> Option<(LoadedModule, LineEntry)> {
        let loaded = self.module_at(address)?;
        let entry = loaded.module.line_at(loaded.to_file(address))?;
        Some((loaded, entry))
    }

    fn labelled(&mut self, address: u64) -> String {
        format!("{address:#x}{}", self.symbolic(address))
    }
}

fn info_line(console: &mut Console, location: &str) -> Result {
    if let Some(expression) = location.strip_prefix('*') {
        let address = console.address(expression)?;
        match console.line_at(address) {
            Some((loaded, entry)) => describe(console, &loaded, &entry, Some(address)),
            None => say!(
                console,
                "No line number information available for address {}",
                console.labelled(address)
            ),
        }
        return Ok(());
    }
    let modules = console.engine.context().modules().to_vec();
    for wanted in console.lines_of(if location.is_empty() { "+0" } else { location })? {
        let (file, line) = (wanted.file.path.to_string_lossy(), wanted.line);
        let mut with_rows =
            modules.iter().map(|loaded| (loaded, loaded.module.line_ranges(&file, line)));
        let Some((loaded, mut rows)) = with_rows.find(|(_, rows)| !rows.is_empty()) else {
            say!(console, "Line number {line} is out of range for \"{}\".", wanted.file.name);
            continue;
        };
        // Each copy of the line is described by its first row.
        rows.dedup_by_key(|row| loaded.module.functions_at(row.range.start).into_iter().next());
        for row in rows {
            if row.source.line == line {
                describe(console, loaded, &row, None);
            } else {
                let start = console.labelled(loaded.to_loaded(row.range.start));
                say!(
                    console,
                    "Line {line} of \"{}\" is at address {start} but contains no code.",
                    wanted.file.name
                );
            }
        }
    }
    Ok(())
}

fn describe(console: &mut Console, loaded: &LoadedModule, entry: &LineEntry, asked: Option<u64>) {
    let range = loaded.to_loaded_range(&entry.range);
    let (start, end) = (console.labelled(range.start), console.labelled(range.end));
    let line = format!("Line {} of \"{}\"", entry.source.line, entry.source.file.name);
    match asked.filter(|&address| address != range.start) {
        Some(address) => say!(
            console,
            "Address {} is in {line}, which starts at address {start} and ends at {end}.",
            console.labelled(address)
        ),
        None => say!(console, "{line} starts at address {start} and ends at {end}."),
    }
}

fn info_symbol(console: &mut Console, expression: &str) -> Result {
    let address = console.address(required(expression, "address")?)?;
    let found = console.module_at(address).and_then(|it| Some((it.symbol_at(address)?, it)));
    let Some(((symbol, offset), loaded)) = found else {
        say!(console, "No symbol matches {expression}.");
        return Ok(());
    };
    let offset = match offset {
        0 => String::new(),
        offset => format!(" + {offset}"),
    };
    let section = loaded.module.section_at(loaded.to_file(address)).unwrap_or("?");
    let is_alone = console.engine.context().modules().len() == 1;
    let module =
        if is_alone { String::new() } else { format!(" of {}", loaded.module.path().display()) };
    say!(console, "{}{offset} in section {section}{module}", symbol.demangled());
    Ok(())
}

fn info_address(console: &mut Console, name: &str) -> Result {
    let expression = console.expression(required(name, "the name of a symbol")?)?;
    let context = console.engine.context();
    let value = expression.evaluate(&context)?;
    let Some((space, address)) = value.address() else {
        bail!("Symbol \"{name}\" is not in memory here.")
    };
    let what = match (value.ty().is_function(), expression.uses_frame(&context)) {
        (true, _) => "a function",
        (_, true) => "a variable of this frame",
        _ => "static storage",
    };
    say!(console, "Symbol \"{name}\" is {what} at address {}.", eval::address_text(space, address));
    Ok(())
}

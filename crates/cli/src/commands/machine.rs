//! Memory, instructions and registers.

use std::ops::Range;

use engine::Instruction;
use eval::{Context, Format, Options, RegisterKind, Style, Value};
use symbols::{AddressSpace, LoadedModule, ThreadView};

use super::values::Layout;
use crate::Console;
use crate::command::Repeat::Bare;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::split_word;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "x[/FORMAT] [ADDRESS]",
        x,
        "Examine memory.\nThe format is a count, a letter as for \"print\" or i for instructions, \
         and a size: b, h, w\nor g for 1, 2, 4 or 8 bytes. Without an address, it goes on where \
         it stopped.",
    )
    .example("x/4fw y")
    .repeats(Bare),
    command(
        "disassemble [/rs] [ADDRESS | START,END | START,+LENGTH]",
        disassemble,
        "Show the instructions of a function or a range.\n/r adds their bytes, and /s or /m their \
         source lines.",
    )
    .example("disassemble $pc,+32")
    .alias(&["disas"]),
    command(
        "info registers [NAME...]",
        |it, names| registers(it, names, false),
        "Show the frame's integer registers.",
    )
    .example("info registers pc exec")
    .alias(&["r"]),
    command(
        "info all-registers [NAME...]",
        |it, names| registers(it, names, true),
        "Show all of the frame's registers.",
    )
    .example("info all-registers xmm0"),
];

/// Where `x` stopped, and in what format.
#[derive(Clone, Copy, Default)]
pub(crate) struct Examined {
    layout: Layout,
    next: Option<(AddressSpace, u64)>,
}

fn x(console: &mut Console, text: &str) -> Result {
    let (mut layout, text) = Layout::split(text)?;
    let start = if text.is_empty() {
        layout.count = layout.count.or(console.examined.layout.count);
        console
            .examined
            .next
            .ok_or_else(|| error!("Argument required (starting display address)."))?
    } else {
        console.evaluate(text)?.as_address(&console.engine.context())?
    };
    console.examine(layout, start)
}

impl Console {
    pub(crate) fn examine(
        &mut self,
        layout: Layout,
        (space, mut address): (AddressSpace, u64),
    ) -> Result {
        let last = self.examined.layout;
        let letter = layout.letter.or(last.letter).unwrap_or('x');
        let size = match (letter, layout.size.or(last.size).unwrap_or(4)) {
            ('a', _) => 8,
            ('c' | 's', _) => layout.size.unwrap_or(1),
            ('f', size @ (4 | 8)) if layout.size.or(last.size).is_some() => size,
            ('f', _) => layout.size.unwrap_or(8),
            (_, size) => size,
        };
        let count = layout.count.unwrap_or(1);
        if count < 0 && matches!(letter, 'i' | 's') {
            bail!(
                "Instructions and strings cannot be examined backwards, as their starts are \
                 unknown."
            );
        }
        address = address.wrapping_add_signed(count.min(0) * size as i64);
        let kept_size = if matches!(letter, 'i' | 's') { last.size } else { Some(size) };
        self.examined.layout = Layout { letter: Some(letter), size: kept_size, ..layout };
        let per_line = match (letter, size) {
            ('i' | 's', _) => 1,
            (_, 8) => 2,
            (_, 4) => 4,
            _ => 8,
        };
        let options = Options { format: Format::from_letter(letter), ..self.print_options() };
        let first = address;
        let mut left = count.unsigned_abs();
        while left > 0 {
            self.check_interrupt()?;
            let mark = if letter == 'i' { self.pc_mark(address) } else { "" };
            let mut line =
                format!("{mark}{}{}:", eval::address_text(space, address), self.symbolic(address));
            let units = (0..left.min(per_line)).try_for_each(|_| {
                let (text, length) = match letter {
                    'i' => self
                        .engine
                        .disassemble(address)
                        .map(|it| (self.instruction_text(&it), it.bytes.len() as u64))?,
                    _ => eval::examine(&self.engine.context(), space, address, size, &options)?,
                };
                line += &format!("\t{text}");
                self.engine.set_convenience("_", Value::pointer(Value::void().ty(), address));
                address = address.wrapping_add(length);
                Result::Ok(())
            });
            self.examined.next = Some((space, if count < 0 { first } else { address }));
            self.output.print(&(line + if units.is_ok() { "\n" } else { "\t" }));
            units?;
            left = left.saturating_sub(per_line);
        }
        Ok(())
    }

    /// ` <main+4>`, or nothing.
    pub(crate) fn symbolic(&mut self, address: u64) -> String {
        eval::symbolic_address(&self.engine.context(), address)
            .map(|name| format!(" {name}"))
            .unwrap_or_default()
    }

    fn pc_mark(&self, address: u64) -> &'static str {
        if self.engine.selected_frame().is_ok_and(|it| it.frame.pc() == address) {
            "=> "
        } else {
            "   "
        }
    }

    fn instruction_text(&mut self, instruction: &Instruction) -> String {
        let target = instruction.target.map(|address| self.symbolic(address));
        let data = instruction
            .data
            .map(|address| format!("        # {address:#x}{}", self.symbolic(address)));
        format!("{}{}", instruction.text, target.or(data).unwrap_or_default())
    }
}

/// The name, the entry and the ranges of the function around an address.
fn function_around(console: &mut Console, address: u64) -> Option<(String, u64, Vec<Range<u64>>)> {
    let context = console.engine.context();
    let loaded = LoadedModule::holding(context.modules(), address)?;
    let address = loaded.to_file(address);
    if let Some(function) = loaded.module.function_at(address) {
        let ranges = function.ranges().iter().map(|range| loaded.to_loaded_range(range)).collect();
        return Some((function.signature(), loaded.to_loaded(function.entry()), ranges));
    }
    let symbol = loaded.module.symbol_at(address)?;
    let range = loaded.to_loaded_range(&(symbol.address..symbol.address + symbol.size.max(1)));
    Some((symbol.demangled(), range.start, vec![range]))
}

fn disassemble(console: &mut Console, text: &str) -> Result {
    let (flags, text) = text.strip_prefix('/').map_or(("", text), split_word);
    if flags.contains(|flag| !"rsm".contains(flag)) {
        bail!("Invalid disassembly modifier.");
    }
    let (entry, ranges) = if let Some((start, end)) = text.split_once(',') {
        let start = console.address(start)?;
        let end = match end.trim().strip_prefix('+') {
            Some(length) => start.saturating_add(console.integer(length)?),
            None => console.address(end)?,
        };
        say!(console, "Dump of assembler code from {start:#x} to {end:#x}:");
        (None, std::iter::once(start..end).collect())
    } else {
        let (address, what) = match text {
            "" => {
                let frame =
                    console.engine.selected_frame().map_err(|_| error!("No frame selected."))?;
                (frame.frame.lookup_pc(), "program counter for selected frame")
            }
            _ => (console.address(text)?, "specified address"),
        };
        let (name, entry, ranges) = function_around(console, address)
            .ok_or_else(|| error!("No function contains {what}."))?;
        say!(console, "Dump of assembler code for function {name}:");
        (Some(entry), ranges)
    };
    for range in &ranges {
        if ranges.len() > 1 {
            say!(console, "Address range {:#x} to {:#x}:", range.start, range.end);
        }
        list_instructions(console, range, entry, flags)?;
    }
    say!(console, "End of assembler dump.");
    Ok(())
}

fn list_instructions(
    console: &mut Console,
    range: &Range<u64>,
    entry: Option<u64>,
    flags: &str,
) -> Result {
    let mut address = range.start;
    let mut last_source: Option<symbols::SourceLine> = None;
    while address < range.end {
        console.check_interrupt()?;
        let source = flags.contains(['s', 'm']).then(|| console.line_at(address)).flatten();
        if let Some(source) =
            source.map(|(_, entry)| entry.source).filter(|it| Some(it) != last_source.as_ref())
        {
            last_source.iter().for_each(|_| say!(console, ""));
            if last_source.as_ref().is_none_or(|last| last.file != source.file) {
                say!(console, "{}:", source.file.name);
            }
            say!(console, "{}", console.source_line_text(&source));
            last_source = Some(source);
        }
        let instruction = console.engine.disassemble(address)?;
        let offset = entry.map(|entry| format!(" <{:+}>", address.wrapping_sub(entry) as i64));
        let label = offset.unwrap_or_else(|| console.symbolic(address));
        let bytes: Vec<_> = instruction.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let bytes =
            if flags.contains('r') { format!("{:<23}\t", bytes.join(" ")) } else { String::new() };
        say!(
            console,
            "{}{address:#018x}{label}:\t{bytes}{}",
            console.pc_mark(address),
            console.instruction_text(&instruction)
        );
        address = address.saturating_add(instruction.bytes.len() as u64);
    }
    Ok(())
}

fn registers(console: &mut Console, names: &str, all: bool) -> Result {
    let mut listed = console.engine.register_names(all)?;
    if !names.is_empty() {
        listed = names.split_whitespace().map(|name| name.trim_start_matches('$').into()).collect();
    }
    let natural = Options { style: Style::Nested, ..Options::default() };
    for name in listed {
        let kind = match console.engine.context().named_register(&name) {
            Ok(Some(register)) => register.kind,
            Ok(None) => bail!("Invalid register `{name}'"),
            Err(_) => {
                say!(console, "{name:<14} <not saved>");
                continue;
            }
        };
        let value = console.evaluate(&format!("${name}"))?;
        let context = console.engine.context();
        let hex = eval::format_value(
            &value,
            &context,
            &Options { format: Some(Format::Hex), ..natural },
        )?;
        match kind {
            RegisterKind::Vector | RegisterKind::Lanes => say!(console, "{name:<14} {hex}"),
            RegisterKind::Float => {
                say!(console, "{name:<14} {}", eval::format_value(&value, &context, &natural)?)
            }
            _ => say!(
                console,
                "{name:<14} {hex:<19} {}",
                eval::format_value(&value, &context, &natural)?
            ),
        }
    }
    Ok(())
}

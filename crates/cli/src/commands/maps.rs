//! What is on the GPUs: the list of mappings, the names of device addresses, and copies compared.

use std::ops::Range;

use engine::{Lifetime, Mapped, Role, Variable};
use eval::{ObjectShape, Options, Value};

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::required;
use crate::render::table;

pub(super) const COMMANDS: &[Command] = &[command(
    "info omp maps",
    list,
    "List what is mapped to each GPU or allocated there, and the line that did it.\nA question \
     mark stands for what is not known, as after an attach.",
)
.example("info omp maps")];

/// How many elements `compare -device` lists.
const MAX_LISTED: usize = 20;

fn range(addresses: &Range<u64>) -> String {
    format!("{:#x}-{:#x}", addresses.start, addresses.end)
}

fn made_by(mapped: &Mapped) -> String {
    match (&mapped.origin, mapped.lifetime) {
        (Some(origin), _) => {
            let within = || origin.function.as_ref().map(|name| format!(" in {name}"));
            let at = origin.source.as_ref().map(|it| format!(" at {it}")).or_else(within);
            format!("{}{}", origin.title, at.unwrap_or_default())
        }
        (None, Lifetime::Global) => "declare target".into(),
        (None, _) => "?".into(),
    }
}

fn list(console: &mut Console, _: &str) -> Result {
    let mut all = console.engine.mapped(console.engine.selected_inferior().number)?;
    if all.is_empty() {
        say!(console, "Nothing is mapped to a GPU or allocated on one.");
        return Ok(());
    }
    all.sort_by_key(|it| (it.host.is_none(), it.device, it.addresses.start));
    let heading = ["Dev", "Variable", "Bytes", "Host", "Device", "Refs", "Made by"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows.extend(all.iter().map(|mapped| {
        vec![
            mapped.device.map_or("-".into(), |device| device.to_string()),
            mapped.section().unwrap_or("?".into()),
            mapped.size().to_string(),
            mapped.host.as_ref().map_or("-".into(), range),
            range(&mapped.addresses),
            match mapped.lifetime {
                Lifetime::Counted(count) => count.to_string(),
                Lifetime::Global | Lifetime::Associated => "inf".into(),
                Lifetime::Allocated => "-".into(),
            },
            made_by(mapped),
        ]
    }));
    console.output.print(&table(&rows));
    Ok(())
}

/// What follows a printed pointer to device memory: ` <device a[3]>`.
pub(super) fn pointee_note(console: &mut Console, value: &Value) -> Option<String> {
    let number = console.engine.selected_inferior().number;
    (value.ty().is_pointer() && console.engine.gpu_architecture().is_some()).then_some(())?;
    let (_, address) = value.as_address(&console.engine.context()).ok()?;
    let mapped = console.engine.mapped_at(number, address)?;
    let name = mapped.element(address, u64::MAX).unwrap_or_else(|| {
        let whole =
            mapped.section().unwrap_or_else(|| format!("memory of {} bytes", mapped.size()));
        Some(address - mapped.addresses.start)
            .filter(|&it| it > 0)
            .map_or(whole.clone(), |it| format!("{whole}+{it}"))
    });
    let state = match (mapped.has_ended, &mapped.host) {
        (false, _) => "",
        (true, Some(_)) => ", unmapped",
        (true, None) => ", freed",
    };
    Some(format!(" <device {name}{state}>"))
}

/// `compare -device EXPRESSION`.
pub(super) fn compare(console: &mut Console, text: &str, options: &Options) -> Result {
    let text = required(text.trim(), "variable to compare")?;
    let value = console.evaluate(text)?;
    let shape = ObjectShape::of(text, &value, options.language, &console.engine.context());
    let shape = shape.ok_or_else(|| {
        error!("{text} is not one piece of memory, so it has no copy to compare with.")
    })?;
    let number = console.engine.selected_inferior().number;
    // A section need not start where its pointer points.
    let is_covered = |mapped: &Mapped, start: u64| {
        let offset = mapped.variable.as_ref().map_or(0, |it| it.offset);
        let first = shape.start.wrapping_sub(start);
        first < mapped.size()
            || start.wrapping_sub(shape.start) < shape.size().unwrap_or(0)
            || shape.size().is_none() && first.wrapping_add(offset) == 0
    };
    let mut found = Vec::new();
    for mapped in console.engine.mapped(number)?.into_iter().filter(|it| it.role == Role::Data) {
        let starts = mapped.host.iter().chain([&mapped.addresses]).map(|it| it.start);
        found.extend(
            starts
                .into_iter()
                .find(|&start| is_covered(&mapped, start))
                .map(|start| (start, mapped.clone())),
        );
    }
    if found.iter().all(|(_, mapped)| mapped.host.is_none()) {
        match found.first() {
            Some((_, mapped)) => {
                bail!("{text} was allocated by {}, and has no copy on the host.", made_by(mapped))
            }
            None => bail!("{text} is not mapped to a GPU. \"info omp maps\" lists what is."),
        }
    }
    found.retain(|(_, mapped)| mapped.host.is_some());
    found
        .into_iter()
        .try_for_each(|(start, mapped)| compare_copies(console, &shape, start, mapped, options))
}

/// `start` is where the mapping starts on the side that `shape` is on.
fn compare_copies(
    console: &mut Console,
    shape: &ObjectShape,
    start: u64,
    mut mapped: Mapped,
    options: &Options,
) -> Result {
    let skipped = shape.start.saturating_sub(start);
    let offset = start.saturating_sub(shape.start);
    let size = (mapped.size() - skipped).min(shape.size().map_or(u64::MAX, |it| it - offset));
    let first = mapped.addresses.start + skipped;
    // The members of a structure that are mapped alone are compared by their own types.
    let step = shape.element_size();
    if offset.is_multiple_of(step) && size.is_multiple_of(step) {
        mapped.variable =
            Some(Variable { shape: shape.clone(), offset: offset.wrapping_sub(skipped) });
    }
    let own = mapped.variable.clone().filter(|it| size.is_multiple_of(it.shape.element_size()));
    let step = own.as_ref().map_or(1, |it| it.shape.element_size());
    let number = console.engine.selected_inferior().number;
    let (count, listed) =
        console.engine.differences(number, &mapped, first..first + size, step, MAX_LISTED)?;

    let what = own.as_ref().map_or(format!("part of {}", shape.name), |it| {
        let from = it.offset.wrapping_add(skipped);
        it.shape.section(from..from.saturating_add(size))
    });
    let (device, noun) =
        (mapped.device.unwrap_or(0), if own.is_some() { "element" } else { "byte" });
    if count == 0 {
        say!(console, "{what} is the same on the host and on device {device}.");
        return Ok(());
    }
    say!(
        console,
        "{what} differs in {count} of {} on device {device}:",
        report::counted(size / step, noun)
    );
    let mut rows = vec![["Element", "Host", "Device"].map(String::from).to_vec()];
    let context = console.engine.context();
    for difference in &listed {
        let text = |bytes: &[u8]| match &own {
            Some(own) => own
                .shape
                .format(bytes, &context, options)
                .unwrap_or_else(|cause| format!("<error: {cause}>")),
            None => format!("{:#04x}", bytes[0]),
        };
        let name = mapped.element(difference.address, if own.is_some() { u64::MAX } else { 1 });
        let name = name.unwrap_or_else(|| format!("+{}", difference.address - first));
        rows.push(vec![name, text(&difference.host), text(&difference.device)]);
    }
    rows.extend(
        count
            .checked_sub(listed.len() as u64 + 1)
            .map(|more| vec![format!("... and {} more", more + 1)]),
    );
    console.output.print(&table(&rows));
    Ok(())
}

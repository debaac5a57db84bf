//! Instructions around an address, for the CPU or for the GPU.

use engine::{Engine, Instruction};
use serde::Deserialize;
use serde_json::json;

use crate::memory::{Reference, module_at};
use crate::protocol::{Json, Result, bail};
use crate::session::Session;
use crate::sources;

/// The most instructions in one response, and the farthest that they may be from the reference.
const MAX_INSTRUCTIONS: usize = 100_000;
/// An instruction that is known to start farther back than this is not decoded from.
const MAX_RUN_UP: u64 = 1 << 18;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disassemble {
    memory_reference: String,
    offset: Option<i64>,
    instruction_offset: Option<isize>,
    instruction_count: usize,
}

/// An instruction, or one byte that is not known to start one.
struct Row(u64, Option<Instruction>);

impl Row {
    fn end(&self) -> u64 {
        self.0.wrapping_add(self.1.as_ref().map_or(1, |it| it.bytes.len() as u64))
    }
}

fn forward(engine: &Engine, start: u64) -> impl Iterator<Item = Row> {
    let row = |address| Row(address, engine.disassemble(address).ok());
    std::iter::successors(Some(row(start)), move |last| Some(row(last.end())))
}

/// Instructions cannot be decoded backwards, but each line and each symbol starts with one.
fn known_start(engine: &Engine, address: u64) -> Option<u64> {
    let loaded = module_at(engine, address)?;
    let (module, in_file) = (&loaded.module, loaded.to_file(address));
    let of_line = module.line_at(in_file).map(|entry| entry.range.start);
    let start = loaded.to_loaded(of_line.or_else(|| Some(module.symbol_at(in_file)?.address))?);
    (address.checked_sub(start)? < MAX_RUN_UP).then_some(start)
}

/// The `count` rows that lead up to `end`.
fn backward(engine: &Engine, mut end: u64, count: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    while rows.len() < count {
        let last = end.wrapping_sub(1);
        let start = known_start(engine, last);
        let run = start.into_iter().flat_map(|start| forward(engine, start));
        let run: Vec<_> = run.take_while(|row| row.0 < end).collect();
        match start {
            Some(_) => rows.extend(run.into_iter().rev()),
            None => rows.push(Row(last, None)),
        }
        end = start.unwrap_or(last);
    }
    rows.into_iter().take(count).rev().collect()
}

fn show(engine: &mut Engine, Row(address, instruction): Row, first_line: u32) -> Json {
    let text = format!("{address:#018x}");
    let Some(instruction) = instruction else {
        return json!({"address": text, "instruction": "??", "presentationHint": "invalid"});
    };
    let loaded = module_at(engine, address);
    let place = loaded.as_ref().map(|loaded| (&loaded.module, loaded.to_file(address)));
    let symbol = place.and_then(|(module, at)| module.symbol_at(at).filter(|it| it.address == at));
    let line = place.and_then(|(module, at)| module.line_at(at)).map(|entry| entry.source);
    let line = line.and_then(|it| Some((sources::path_of(engine, &it.file)?, it.line)));
    let named = instruction.target.or(instruction.data);
    let name = named.and_then(|address| eval::symbolic_address(&engine.context(), address));
    let bytes: Vec<_> = instruction.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    json!({
        "address": text,
        "instruction": instruction.text + &name.map(|name| format!(" {name}")).unwrap_or_default(),
        "instructionBytes": bytes.join(" "),
        "symbol": symbol.map(|symbol| symbol.demangled()),
        "location": line.as_ref().map(|(path, _)| sources::source(path)),
        "line": line.map(|(_, line)| line.saturating_sub(1) + first_line),
    })
}

impl Session {
    pub fn disassemble(&mut self, wanted: Disassemble) -> Result {
        let (shift, count) = (wanted.instruction_offset.unwrap_or(0), wanted.instruction_count);
        if count.max(shift.unsigned_abs()) > MAX_INSTRUCTIONS {
            bail!("At most {MAX_INSTRUCTIONS} instructions can be disassembled or passed over.");
        }
        let reference = Reference::parse(&wanted.memory_reference, wanted.offset)?;
        let (view, first_line) = (self.view_of(reference)?, self.client.first_line());
        self.in_view(view, |engine, _| {
            let is_wave = engine.selected_thread().is_some_and(|id| id.is_wave());
            if module_at(engine, reference.address)
                .is_some_and(|it| it.module.gpu_name().is_some() && !is_wave)
            {
                bail!("GPU code can be disassembled only while a wave is stopped.");
            }
            let before = backward(engine, reference.address, shift.min(0).unsigned_abs());
            let rows = before.into_iter().chain(forward(engine, reference.address));
            let rows: Vec<_> = rows.skip(shift.max(0) as usize).take(count).collect();
            let shown: Vec<_> = rows.into_iter().map(|row| show(engine, row, first_line)).collect();
            Ok(json!({"instructions": shown}))
        })
    }
}

//! Call sites, which tell what a function was passed and which tail calls led to it.

use std::collections::HashSet;

use gimli::Reader as _;

use crate::dwarf::Entry;
use crate::expression::{Budget, Evaluation};
use crate::{
    Context, Die, Error, Frame, Function, LoadedModule, Result, SymbolKind, ThreadView, dw, reader,
};

/// A search through tail calls gives up after this many.
const MOST_TAIL_CALLS: usize = 256;
/// A conditional jump with a 32-bit distance, in bytes.
const LONGEST_JUMP: u64 = 6;

/// How an expression names an argument.
#[derive(PartialEq)]
pub(crate) enum Parameter {
    Register(u16),
    /// The value that the register pointed to.
    PointedToBy(u16),
    /// One that the compiler no longer passes.
    Declared(Die),
}

impl Parameter {
    /// For an expression that is a register and nothing else.
    pub fn in_register(code: &[u8]) -> Option<Self> {
        match code {
            [byte @ 0x50..=0x6f] => Some(Self::Register((byte - 0x50).into())),
            [0x90, number @ ..] => {
                let mut rest = reader(number);
                rest.read_uleb128_u16().ok().filter(|_| rest.is_empty()).map(Self::Register)
            }
            _ => None,
        }
    }
}

#[derive(Clone, PartialEq)]
struct CallSite {
    die: Die,
    module: LoadedModule,
    return_pc: u64,
}

impl CallSite {
    fn new(module: &LoadedModule, entry: Entry) -> Option<Self> {
        let mut address = entry.return_address()?;
        if entry.own(dw::DW_AT_call_return_pc).or(entry.own(dw::DW_AT_low_pc)).is_none() {
            let jump = address - 1;
            address = jump + jump_length(module.module.stored_at(jump));
        }
        let (die, return_pc) = (Die::new(&module.module, entry), module.to_loaded(address));
        Some(Self { die, module: module.clone(), return_pc })
    }

    fn returning_to(module: &LoadedModule, return_pc: u64) -> Option<Self> {
        let address = module.to_file(return_pc);
        let unit = module.module.dwarf().unit_at(address - 1)?;
        let near = unit.call_sites(address - LONGEST_JUMP..address + 1);
        near.filter_map(|entry| Self::new(module, entry)).find(|site| site.return_pc == return_pc)
    }

    /// The addresses that it may call. An indirect call needs the frame that made it.
    fn targets(&self, evaluation: Evaluation) -> Vec<u64> {
        for name in [dw::DW_AT_call_target, dw::DW_AT_GNU_call_site_target] {
            if let Ok(Some(code)) = evaluation.expression(&self.die, name) {
                return evaluation.of(&self.die).number(code, &[]).into_iter().collect();
            }
        }
        let Some(callee) = referent(&self.die, dw::DW_AT_call_origin) else { return Vec::new() };
        if let Some(function) = callee.function() {
            return vec![self.module.to_loaded(function.entry())];
        }
        let name = callee.linkage_name().or(callee.name()).unwrap_or_default();
        let defined_in = |loaded: &LoadedModule| {
            let symbols = loaded.module.symbols_named(name).into_iter();
            let addresses: Vec<_> = symbols
                .filter(|s| s.kind != SymbolKind::Data && (s.is_global || *loaded == self.module))
                .map(|symbol| loaded.to_loaded(symbol.address))
                .collect();
            Some(addresses).filter(|addresses| !addresses.is_empty())
        };
        let mut modules = [&self.module].into_iter().chain(evaluation.context.view.modules());
        modules.find_map(defined_in).unwrap_or_default()
    }

    /// The expression for what it passes as `wanted`, and the entry that holds it.
    fn argument(&self, wanted: &Parameter) -> Option<(Die, dw::DwAt)> {
        let names = match wanted {
            Parameter::PointedToBy(_) => {
                [dw::DW_AT_call_data_value, dw::DW_AT_GNU_call_site_data_value]
            }
            _ => [dw::DW_AT_call_value, dw::DW_AT_GNU_call_site_value],
        };
        let argument = self.die.children().into_iter().find(|argument| match wanted {
            Parameter::Declared(die) => {
                referent(argument, dw::DW_AT_call_parameter).as_ref() == Some(die)
            }
            Parameter::Register(number) | Parameter::PointedToBy(number) => {
                let code = argument.entry().own(dw::DW_AT_location).and_then(|v| v.exprloc_value());
                code.and_then(|code| Parameter::in_register(&code.0))
                    == Some(Parameter::Register(*number))
            }
        })?;
        let name = names.into_iter().find(|&name| argument.has(name))?;
        Some((argument, name))
    }
}

/// DWARF 4 uses `DW_AT_abstract_origin` where DWARF 5 has an attribute for the purpose.
fn referent(die: &Die, name: dw::DwAt) -> Option<Die> {
    let entry = die.entry();
    let value = entry.own(name).or_else(|| entry.own(dw::DW_AT_abstract_origin))?;
    entry.follow(value).map(|entry| die.related(entry))
}

/// The tail calls of the function that starts at `entry`; `None` if it is not described.
fn tail_calls(view: &dyn ThreadView, entry: u64) -> Option<Vec<CallSite>> {
    let module = LoadedModule::holding(view.modules(), entry)?;
    let function: Function = module.module.function_at(module.to_file(entry))?;
    let unit = function.die().entry().unit;
    let sites =
        function.ranges().iter().flat_map(|range| unit.call_sites(range.start + 1..range.end + 1));
    let sites =
        sites.filter(|s| s.flag(dw::DW_AT_call_tail_call) || s.flag(dw::DW_AT_GNU_tail_call));
    Some(sites.filter_map(|site| CallSite::new(module, site)).collect())
}

/// The length of the x86-64 jump that starts `code`, or at least a byte of it.
fn jump_length(code: &[u8]) -> u64 {
    match code {
        [0x70..=0x7f | 0xeb, ..] => 2,
        [0xe9, ..] => 5,
        [0x0f, ..] => LONGEST_JUMP,
        _ => 1,
    }
}

/// Whether tail calls from the function at `entry` are known never to lead back to it.
fn is_entered_once(evaluation: Evaluation, entry: u64) -> bool {
    let (mut pending, mut seen) = (vec![entry], HashSet::new());
    while let Some(function) = pending.pop() {
        let Some(sites) = tail_calls(evaluation.context.view, function) else { return false };
        for site in sites {
            let targets = site.targets(evaluation.in_frame(None));
            if targets.is_empty() || targets.contains(&entry) || seen.len() > MOST_TAIL_CALLS {
                return false;
            }
            pending.extend(targets.into_iter().filter(|&target| seen.insert(target)));
        }
    }
    true
}

impl Evaluation<'_> {
    /// What the caller passed to the frame's function.
    pub(crate) fn passed_value(self, parameter: &Parameter) -> Result<Vec<u8>> {
        self.check_depth()?;
        let frame = self.frame()?.outermost_inlined();
        // As in gdb, nothing is learnt from beyond `main`, so libc stays unread.
        if frame.is_main() {
            return Err(Error::OptimizedOut);
        }
        let passed = || {
            let caller = frame.caller(self.context.view).ok()??;
            let site = CallSite::returning_to(caller.module()?, caller.pc())?;
            let (argument, name) = site.argument(parameter)?;
            let in_caller = self.in_frame(Some(&caller)).of(&argument);
            let entry = frame.id().function;
            if !site.targets(in_caller).contains(&entry) || !is_entered_once(in_caller, entry) {
                return None;
            }
            in_caller.bytes(in_caller.expression(&argument, name).ok()??).ok()
        };
        passed().ok_or(Error::OptimizedOut)
    }
}

/// Follows every path of tail calls to one function.
struct PathSearch<'a> {
    evaluation: Evaluation<'a>,
    goal: u64,
    path: Vec<u64>,
    found: Vec<Vec<u64>>,
    steps: usize,
}

impl PathSearch<'_> {
    /// `None` if some call's target is unknown, since it might lead to the goal too.
    fn visit(&mut self, targets: &[u64]) -> Option<()> {
        self.steps += 1;
        if targets.contains(&self.goal) {
            self.found.push(self.path.clone());
            return Some(());
        }
        let &[target] = targets else { return None };
        for site in tail_calls(self.evaluation.context.view, target)
            .filter(|_| self.steps < MOST_TAIL_CALLS)?
        {
            if !self.path.contains(&site.return_pc) {
                self.path.push(site.return_pc);
                self.visit(&site.targets(self.evaluation))?;
                self.path.pop();
            }
        }
        Some(())
    }
}

/// The addresses after the tail calls that certainly lie between `caller` and the function at
/// `callee`, outermost first.
pub(crate) fn tail_calls_between(
    view: &dyn ThreadView,
    caller: &Frame,
    callee: u64,
) -> Option<Vec<u64>> {
    let site = CallSite::returning_to(caller.module()?, caller.pc())?;
    let budget = Budget::default();
    let evaluation = Evaluation::new(Context::new(view, None), &budget);
    let mut search =
        PathSearch { evaluation, goal: callee, path: Vec::new(), found: Vec::new(), steps: 0 };
    search.visit(&site.targets(evaluation))?;
    let (first, paths) = (search.found.first()?, &search.found);
    let shared = |at: &dyn Fn(&[u64], usize) -> Option<u64>| {
        (0..first.len())
            .take_while(|&i| paths.iter().all(|path| at(path, i) == at(first, i)))
            .count()
    };
    let head = shared(&|path, index| path.get(index).copied());
    let tail = shared(&|path, index| path.iter().rev().nth(index).copied());
    Some([&first[..head], &first[(first.len() - tail).max(head)..]].concat())
}

//! Adds to a finding what the mappings tell: the variable, the directive at fault, and what to change.

mod faults;
mod violations;

use engine::{Lifetime, Mapped, Origin};
pub(crate) use faults::explain_fault;
use gpu::{Access, Touched};
use report::{Directive, Finding, Kind};
pub(crate) use violations::{Reprieve, explain_violation, is_excused};

use crate::explain::noun;

/// Within this many bytes of an object, an access is taken to have been meant for it.
const NEAR: u64 = 32 << 10;

/// A finding that is being worded, with the mapping or allocation that it is about.
struct Subject {
    finding: Finding,
    mapped: Mapped,
    touched: Touched,
}

/// How a finding refers to the line of a directive: by its number alone, if that is enough.
fn place(origin: &Origin, finding: &Finding) -> String {
    match (&origin.source, &origin.function) {
        (Some(at), _) if finding.file.as_deref() == Some(&at.file.name) => {
            format!("at line {}", at.line)
        }
        (Some(at), _) => format!("at {at}"),
        (None, Some(function)) => format!("in {function}"),
        (None, None) => format!("at {:#x}", origin.pc),
    }
}

fn is_region(origin: &Origin) -> bool {
    origin.launches || matches!(origin.title, "target data" | "acc data")
}

/// Such as "the target region".
fn construct(origin: &Origin) -> String {
    match origin.title {
        title if is_region(origin) => format!("the {title} region"),
        title if title.contains(' ') => format!("the {title} directive"),
        routine => routine.into(),
    }
}

fn capitalised(text: &str) -> String {
    text.strip_prefix("the ").map_or(text.into(), |rest| format!("The {rest}"))
}

fn directive(origin: &Origin) -> Option<Directive> {
    origin.source.as_ref().map(|at| Directive { file: at.file.name.to_string(), line: at.line })
}

/// What a kernel does in an access.
fn verb(access: Access) -> &'static str {
    match access {
        Access::Read | Access::Execute => "reads",
        Access::Write => "writes",
        Access::Atomic => "updates",
    }
}

impl Subject {
    fn new(finding: Finding, mapped: Mapped, touched: Touched) -> Self {
        let directive = mapped.origin.as_deref().and_then(directive);
        Self {
            finding: Finding { variable: mapped.variable_name(), directive, ..finding },
            mapped,
            touched,
        }
    }

    fn is_openacc(&self) -> bool {
        self.mapped.origin.as_ref().is_some_and(|it| it.is_openacc)
    }

    /// All of it, such as `a[0:95]`.
    fn whole(&self) -> String {
        let unnamed = || format!("a block of {} bytes", self.mapped.size());
        self.mapped.section().map_or_else(unnamed, |section| format!("`{section}`"))
    }

    /// What is accessed, such as `a[95]`.
    fn part(&self) -> String {
        let Touched { address, size, .. } = self.touched;
        let offset =
            || format!("offset {}", address.wrapping_sub(self.mapped.addresses.start) as i64);
        self.mapped
            .element(address, size.into())
            .map_or_else(offset, |element| format!("`{element}`"))
    }

    /// Such as "4-byte read of `a[95]`".
    fn access(&self) -> String {
        let Touched { address, size, access, .. } = self.touched;
        let element = self.mapped.element(address, size.into());
        let what = element
            .map_or_else(|| format!("address {address:#x}"), |element| format!("`{element}`"));
        format!("{size}-byte {} of {what}", noun(access))
    }

    /// Such as "mapped at line 10", and with `names_clause` "mapped `to` at line 10".
    fn made(&self, names_clause: bool) -> String {
        let clause = self
            .mapped
            .clause
            .filter(|_| names_clause)
            .map(|it| format!(" `{}`", it.name(self.is_openacc())));
        match (&self.mapped.origin, self.mapped.lifetime) {
            (Some(origin), Lifetime::Allocated) => {
                format!("allocated by {} {}", origin.title, place(origin, &self.finding))
            }
            (Some(origin), _) => {
                format!("mapped{} {}", clause.unwrap_or_default(), place(origin, &self.finding))
            }
            (None, Lifetime::Global) => "a `declare target` variable".into(),
            (None, _) => "mapped".into(),
        }
    }

    /// Such as "freed by hipFree at line 20".
    fn ended(&self) -> String {
        let verb = if self.mapped.host.is_some() { "unmapped" } else { "freed" };
        match self.mapped.last_use.as_ref().map(|(origin, _)| origin) {
            Some(last)
                if self
                    .mapped
                    .origin
                    .as_ref()
                    .is_some_and(|it| it.source == last.source && it.title == last.title) =>
            {
                format!("{verb} at the end of that region")
            }
            Some(last) => format!("{verb} by {} {}", construct(last), place(last, &self.finding)),
            None => format!("has been {verb}"),
        }
    }

    fn conclude(self, kind: Kind, message: String, advice: String) -> Finding {
        let advice = Some(
            advice.strip_prefix("a block").map_or(advice.clone(), |rest| format!("A block{rest}")),
        );
        Finding { kind, severity: kind.severity(), message, advice, ..self.finding }
    }

    fn out_of_bounds(mut self) -> Finding {
        let is_before = self.touched.address < self.mapped.addresses.start;
        // A wide access may start inside.
        if self.mapped.addresses.contains(&self.touched.address) {
            self.touched.address = self.mapped.addresses.end;
        }
        let side = if is_before { "before the start" } else { "past the end" };
        let message = format!("{}, {side} of {}", self.access(), self.whole());
        let fix = if self.mapped.host.is_some() { "Map" } else { "Allocate" };
        let advice = format!(
            "{} is {}, and the kernel {} {}. {fix} all that it uses, or correct the index.",
            self.whole(),
            self.made(false),
            verb(self.touched.access),
            self.part(),
        );
        self.conclude(Kind::OutOfBounds, message, advice)
    }

    fn use_after_free(mut self) -> Finding {
        let (state, fix) = match self.mapped.host {
            Some(_) => {
                ("is no longer mapped", "Keep it mapped for as long as its device address is used.")
            }
            None => ("has been freed", "Free it after the last kernel that uses it."),
        };
        let advice =
            format!("{} was {}, and {}. {fix}", self.whole(), self.made(false), self.ended());
        let ender = self.mapped.last_use.as_ref().and_then(|(origin, _)| directive(origin));
        self.finding.directive = ender.or(self.finding.directive);
        let message = format!("{}, which {state}", self.access());
        self.conclude(Kind::UseAfterFree, message, advice)
    }
}

//! Explains what the simulator's checks have found in mapped or allocated memory.

use std::rc::Rc;

use engine::{Clause, Engine, History, Lifetime, Mapped, Role, ThreadId};
use gpu::{AddressSpace, Check, Touched, Violation};
use report::{Finding, Kind, Severity};

use super::{NEAR, Subject, construct, is_region, place};
use crate::snapshot::{describe, frames_of};

/// These read strings by whole words, up to the next multiple of their size.
const WORD_READERS: [&str; 9] =
    ["strlen", "strnlen", "strcpy", "strncpy", "stpcpy", "strcmp", "strncmp", "strchr", "memchr"];

/// A stale read whose verdict is open. If the change is sent later, the host may just be working ahead.
pub(crate) struct Reprieve {
    history: Rc<History>,
    updates: u64,
}

impl Reprieve {
    pub fn of(engine: &mut Engine, thread: ThreadId, violation: &Violation) -> Option<Self> {
        let touched =
            violation.here.touched.filter(|_| violation.check == Check::StaleDeviceCopy)?;
        let history = engine.mapped_at(thread.inferior, touched.address)?.history;
        Some(Self { updates: history.updates.get(), history })
    }

    /// The finding for all these, now that the program has ended.
    pub fn verdict(all: &[Option<Self>], finding: Finding) -> Finding {
        let is_granted =
            |it: &Option<Self>| it.as_ref().is_some_and(|it| it.history.updates.get() > it.updates);
        match finding.is_error() && all.iter().all(is_granted) {
            true => softened(
                finding,
                "An update follows the kernel, so the change may be meant for a later one.",
            ),
            false => finding,
        }
    }
}

/// Why a program may know that its two copies differ.
fn sign_of_intent(engine: &Engine, number: u32, mapped: &Mapped) -> Option<&'static str> {
    let last_use = mapped.last_use.as_ref().filter(|(last, _)| last.launches && !last.is_openacc);
    if last_use.is_some_and(|(_, clause)| *clause == Clause::default()) {
        return Some("The region asks for the GPU's own value with `alloc`, so this may be meant.");
    }
    let element =
        mapped.variable.as_ref().map_or(size_of::<f64>() as u64, |it| it.shape.element_size());
    (mapped.size() > element && engine.has_cleared_original(number, mapped))
        .then_some("The host has only cleared its array, so this may be meant.")
}

fn softened(finding: Finding, reason: &str) -> Finding {
    let advice = finding.advice.as_ref().map(|advice| format!("{advice} {reason}"));
    Finding { severity: Severity::Warning, advice, ..finding }
}

/// Whether a violation in `functions`, the innermost first, is no fault of the program.
pub(crate) fn is_excused(
    engine: &mut Engine,
    thread: ThreadId,
    violation: &Violation,
    functions: &[&str],
) -> bool {
    let access = violation.earlier.as_ref().unwrap_or(&violation.here).touched;
    let Some(touched) = access.filter(|it| it.space == AddressSpace::GLOBAL) else {
        return false;
    };
    match violation.check {
        Check::OutOfBounds => functions.first().is_some_and(|it| WORD_READERS.contains(it)),
        // libomptarget takes its buffer for reductions from the pool, without a word.
        Check::UseAfterFree => functions.iter().any(|it| it.starts_with("_omp_reduction_")),
        // What lies beside an object is undefined too, but has a finding of its own.
        Check::UninitializedRead if engine.checks().has(Check::OutOfBounds) => {
            let last = touched.address.saturating_add(u64::from(touched.size).saturating_sub(4));
            engine
                .mapped_near(thread.inferior, last, false)
                .is_some_and(|it| (1..NEAR).contains(&it.distance(last)))
        }
        Check::StaleDeviceCopy => {
            engine.mapped_at(thread.inferior, touched.address).is_none_or(|mapped| {
                mapped.history.was_copied_by_hand.get()
                    || engine.has_lost_original(thread.inferior, &mapped)
            })
        }
        _ => false,
    }
}

/// `touched` is the access that the finding is about.
pub(crate) fn explain_violation(
    engine: &mut Engine,
    thread: ThreadId,
    violation: &Violation,
    touched: Option<Touched>,
    finding: Finding,
) -> Finding {
    let Some(touched) = touched.filter(|it| it.space == AddressSpace::GLOBAL) else {
        return finding;
    };
    let number = thread.inferior;
    let mapped = match (violation.check, &violation.label) {
        (_, Some(label)) => engine.mapped_numbered(number, label.id),
        (Check::OutOfBounds, _) => engine.mapped_near(number, touched.address, false),
        (Check::UseAfterFree, _) => engine.mapped_near(number, touched.address, true),
        _ => engine
            .mapped_at(number, touched.address)
            .filter(|it| !it.has_ended && it.role == Role::Data),
    };
    let Some(mapped) = mapped else { return finding };
    let mut subject = Subject::new(finding, mapped, touched);
    match violation.check {
        Check::OutOfBounds => subject.out_of_bounds(),
        Check::UseAfterFree => subject.use_after_free(),
        Check::StaleDeviceCopy => {
            let doubt = sign_of_intent(engine, number, &subject.mapped);
            doubt.into_iter().fold(subject.stale(), softened)
        }
        Check::UninitializedRead => subject.unwritten(),
        Check::LostResult => {
            // The thread has just come back from that launch.
            if subject.mapped.origin.as_ref().is_some_and(|it| it.launches) {
                subject.add_launcher(engine, thread);
            }
            subject.lost()
        }
        Check::DataRace | Check::BarrierDivergence => subject.named(),
    }
}

impl Subject {
    fn add_launcher(&mut self, engine: &Engine, thread: ThreadId) {
        let (frames, Some(origin)) = (frames_of(engine, thread), &self.mapped.origin) else {
            return;
        };
        if frames.first().is_some_and(|it| it.frame.pc() == origin.pc) {
            let mut frames: Vec<_> = frames.iter().map(describe).collect();
            frames[0].line = origin.source.as_ref().map(|it| it.line);
            self.finding.stack.0.extend(frames);
        }
    }

    /// The directive that copies all of it now.
    fn update(&self, is_to_device: bool) -> String {
        let section = self.mapped.section().unwrap_or("...".into());
        match (self.is_openacc(), is_to_device) {
            (true, true) => format!("`acc update device({section})`"),
            (true, false) => format!("`acc update self({section})`"),
            (false, true) => format!("`target update to({section})`"),
            (false, false) => format!("`target update from({section})`"),
        }
    }

    /// Whether its clause could ask for a copy at its end, which `enter data` cannot.
    fn is_structured(&self) -> bool {
        self.mapped.origin.as_deref().is_some_and(is_region)
    }

    /// The finding as it is, with the element in place of its address. No directive is at fault.
    fn named(self) -> Finding {
        let element = self.mapped.element(self.touched.address, self.touched.size.into());
        let address = format!("address {:#x}", self.touched.address);
        let message =
            element.map(|it| self.finding.message.replacen(&address, &format!("`{it}`"), 1));
        Finding {
            message: message.unwrap_or(self.finding.message),
            directive: None,
            ..self.finding
        }
    }

    fn unwritten(self) -> Finding {
        let (whole, made) = (self.whole(), self.made(true));
        let advice = match (self.mapped.lifetime, self.mapped.clause) {
            (Lifetime::Allocated, _) => {
                format!("{whole} is {made}, and starts undefined. Copy into it, or write it first.")
            }
            (_, Some(clause @ Clause { to: false, .. })) => {
                let better = Clause { to: true, ..clause }.name(self.is_openacc());
                format!(
                    "{whole} is {made}, which copies nothing to the GPU; use `{better}`, or write \
                     it first."
                )
            }
            _ => format!(
                "{whole} is {made}, but this part has not been copied. Add {}.",
                self.update(true)
            ),
        };
        let directive = self.finding.directive.clone();
        Finding { directive, advice: Some(advice), ..self.named() }
    }

    fn stale(self) -> Finding {
        let Mapped { origin, last_use, .. } = &self.mapped;
        let again = last_use.as_ref().filter(|(last, clause)| {
            last.launches && clause.to && !clause.is_implicit && Some(last) != origin.as_ref()
        });
        let skipped = again.map(|(last, _)| {
            format!(
                ", so {} {} does not copy it again",
                construct(last),
                place(last, &self.finding)
            )
        });
        let advice = format!(
            "{} is {}{}. Add {} after the host's write.",
            self.whole(),
            self.made(false),
            skipped.unwrap_or_default(),
            self.update(true),
        );
        let message = format!("{}, which the host has changed since it was copied", self.access());
        self.conclude(Kind::StaleDeviceCopy, message, advice)
    }

    fn lost(self) -> Finding {
        let (whole, made) = (self.whole(), self.made(true));
        let advice = match self.mapped.clause {
            _ if !self.mapped.has_ended && self.mapped.history.updates.get() > 0 => {
                format!(
                    "{whole} is {made}. Add {} before the host's data replaces it.",
                    self.update(false)
                )
            }
            Some(clause @ Clause { from: false, .. }) if self.is_structured() => {
                let better = Clause { from: true, ..clause }.name(self.is_openacc());
                format!("{whole} is {made}, which copies nothing back; use `{better}`.")
            }
            _ if self.mapped.has_ended => {
                format!(
                    "{whole} is {made}, and {}. Add {} before that.",
                    self.ended(),
                    self.update(false)
                )
            }
            _ => {
                format!("{whole} is {made}, and is never copied back. Add {}.", self.update(false))
            }
        };
        let message = format!("{}, which nothing reads or copies back", self.access());
        self.conclude(Kind::LostResult, message, advice)
    }
}

//! A busy OpenMP program is attached and detached over and over, and still gets its result.

use testkit::Program;

use crate::harness::{Talk, WAVEBREAK, merged, with_marks};
use crate::{busy, rounds, seed};

/// Commands, each with a line that it must print. Those without any may print anything but an error.
type Visit = &'static [(&'static str, &'static str)];

const HIT: &str = "…reakpoint …, … at …busy.c:…";
const VISITS: [Visit; 8] = [
    &[],
    &[("thread apply all -q bt", "#… main () at …")],
    &[("break @weigh", ""), ("continue", HIT), ("next", "…weigh…"), ("stepi", "…weigh…")],
    &[("tbreak @task", ""), ("continue", HIT), ("info omp threads", "* …"), ("bt", "#0 …")],
    &[("watch tasks", "Hardware watchpoint …"), ("continue", "New value = …")],
    &[("break @weigh if item == 20", ""), ("continue", HIT), ("finish", "Value returned is …")],
    &[
        ("tbreak @round", ""),
        ("continue", HIT),
        ("print weigh(0)", "$… = 1"),
        ("step", "…on_host…"),
    ],
    &[("catch omp parallel begin", "Catchpoint …"), ("continue", "…Catchpoint …")],
];
/// Each debugger makes this many visits, and leaves the last one by `quit`.
const VISITS_PER_SESSION: usize = 25;

fn visit_often(program: &Program, count: usize, has_ompd: bool) {
    let (process, mut random) = (busy::start(program), fastrand::Rng::with_seed(seed()));
    let mut visits: Vec<Visit> = VISITS.into_iter().cycle().take(count).collect();
    random.shuffle(&mut visits);
    for visits in visits.chunks(VISITS_PER_SESSION) {
        let mut session = Talk::start(merged(WAVEBREAK).args(["-nx", "-q"]));
        session.answer();
        for (number, visit) in (1..).zip(visits) {
            session.ask("delete");
            session.ask(&format!("attach {}", process.pid())).has("Attaching to …").lacks("Cannot");
            for (command, expected) in visit.iter().filter(|it| has_ompd || !it.0.contains("o omp"))
            {
                session.ask(&with_marks(program, command)).has(expected).lacks("SIG");
            }
            if number < visits.len() {
                session.ask("detach").has("[Inferior 1 (process …) detached]");
            }
        }
        assert_eq!(session.finish().has("[Inferior 1 (process …) detached]").status, 0);
    }
    let rounds = busy::end(process).expect("the program has failed");
    println!("{count} attaches: the result of {rounds} rounds is right");
}

/// What makes a step harmless to an attached program also changes the kind of its stop.
#[test]
fn a_signal_is_delivered_after_a_step() {
    let process = busy::start(&busy::with_libgomp());
    let mut session = Talk::debugger(&["-p", &process.pid().to_string()]);
    session.say("tbreak on_host\ncontinue\nstepi\nsignal SIGUSR2");
    session.finish().has("[Inferior 1 (process …) exited normally]").lacks("received signal");
}

#[test]
fn a_program_with_libgomp_ends_well() {
    visit_often(&busy::with_libgomp(), rounds(32, 1000), true);
}

#[test]
fn a_program_with_libomp_ends_well() {
    // Debian's libomp is stripped of what OMPD needs.
    visit_often(&busy::with_libomp(), rounds(8, 200), false);
}

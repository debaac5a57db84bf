//! Conditions in kernels give the same answers whether the simulator screens them or not.

use testkit::{Build, Program};

use crate::harness::{Transcript, backend, debug};

const STEPS: i64 = 3;

/// A condition, and what it says of an item and a step.
type Case = (&'static str, fn(i64, i64) -> bool);

/// In `probe`, `x` is `i / 2 + step`, and the cell is `{-i, 200 + i % 50, i / 4}`.
const IN_C: &[Case] = &[
    ("i == -1", |_, _| false),
    ("i % 7 == 3 && step == 2 || i == 20", |i, step| i % 7 == 3 && step == 2 || i == 20),
    ("(i - 9) / 4 == -1 && (i - 9) % 4 < -1", |i, _| i == 2 || i == 3),
    ("i - 5u > 4000000000u && !step", |i, step| i < 5 && step == 0),
    ("(i << 28 >> 29 ^ ~step) == 0 && i < 50", |i, step| {
        ((i as i32) << 28 >> 29) == !step as i32 && i < 50
    }),
    ("i != 7 && 30 / (i - 7) == 3", |i, _| (15..=17).contains(&i)),
    ("(char)(i * 16) < -100 && step && i < 50", |i, step| {
        ((i * 16) as i8) < -100 && step != 0 && i < 50
    }),
    ("x * 2 == 13", |i, step| i + 2 * step == 13),
    ("-x + 0.1f > -3 && x / 0 > 1e300", |i, step| (1..=6).contains(&(i + 2 * step))),
    ("x + 16777216 == 16777220", |i, step| (6..=10).contains(&(i + 2 * step))),
    ("cell->weight > 4.5 && cell->id > -22", |i, _| (19..22).contains(&i)),
    ("(*cell).flags - step == 210", |i, step| i % 50 - step == 10),
    ("i > 0 && cell[-1].id == -limit", |i, _| i == 12),
];

/// Without optimisation, the loop's own variables and those that it shares are known too.
const IN_C_LOOP: &[Case] = &[
    ("i == 17 && step == 1", |i, step| i == 17 && step == 1),
    ("cells[i].weight == 5 && sum > 0", |i, step| i == 20 && step > 0),
];

/// The hits of a `dprintf` at `mark`, in a launch for each case, are those that the case foretells.
#[track_caller]
fn verify(program: &Program, items: i64, mark: &str, cases: &[Case]) {
    let mut commands =
        format!("break @round \n dprintf @{mark},\"hit %d %d\\n\", i, step \n run {}", cases.len());
    for (condition, _) in cases {
        commands += &format!("\n condition 2 {condition} \n continue \n print $_screened_hits");
    }
    let transcript = debug(program, &commands);
    transcript.has("[Inferior 1 (process …) exited normally]");
    let (mut lines, mut before) = (transcript.text.lines(), 0);
    for (condition, holds) in cases {
        let mut hits = Vec::new();
        let screened = lines.find_map(|line| {
            hits.extend(line.strip_prefix("hit ").map(String::from));
            line.strip_prefix('$')?.split_once(" = ")?.1.parse::<u64>().ok()
        });
        let all = (0..items).flat_map(|i| (0..STEPS).map(move |step| (i, step)));
        let mut expected: Vec<_> = all
            .filter(|&(i, step)| holds(i, step))
            .map(|(i, step)| format!("{i} {step}"))
            .collect();
        hits.sort();
        expected.sort();
        assert_eq!(hits, expected, "for {condition} in:\n{}", transcript.text);
        let was_used = screened.unwrap() > std::mem::replace(&mut before, screened.unwrap());
        assert_eq!(was_used, backend() == "sim", "for {condition} in:\n{}", transcript.text);
    }
}

fn from_gcc(level: &str) -> Program {
    let build = Build::new("conditions.c").offload("gfx906").flags("-DITEMS=24 -DTHREADS=2");
    build.flags(level).compile()
}

fn from_hip(level: &str) -> Program {
    let build = Build::new("conditions.hip").compiler("hipcc").flags("--offload-arch=gfx906");
    build.flags(level).compile()
}

fn from_gfortran(level: &str) -> Program {
    let build = Build::new("conditions.f90").offload("gfx906").flags("-fno-inline");
    build.flags("-foffload-options=-lgfortran").flags(level).compile()
}

#[test]
fn gcc_hits_where_the_condition_holds() {
    verify(&from_gcc("-O0"), 24, "probe", IN_C);
    verify(&from_gcc("-O2"), 24, "probe", IN_C);
    verify(&from_gcc("-O0"), 24, "loop", IN_C_LOOP);
}

#[test]
fn clang_hits_where_the_condition_holds() {
    let build =
        Build::new("conditions.c").clang_offload("gfx906").flags("-DITEMS=160 -DTHREADS=64");
    let from_clang = |level| build.clone().flags(level).compile();
    verify(&from_clang("-O0"), 160, "probe", IN_C);
    verify(&from_clang("-O2"), 160, "probe", IN_C);
    verify(&from_clang("-O0"), 160, "loop", IN_C_LOOP);
}

#[test]
fn hip_hits_where_the_condition_holds() {
    let places: &[Case] = &[
        ("$_lane == 40", |i, _| i % 96 == 40),
        ("threadIdx.x == 11 && threadIdx.y == 6", |i, _| i % 96 == 83),
        ("blockIdx.x == gridDim.x - 1 && threadIdx.y * blockDim.x < 20", |i, _| {
            (96..120).contains(&i)
        }),
    ];
    for level in ["-O0", "-O2"] {
        verify(&from_hip(level), 192, "probe", &[IN_C, places].concat());
    }
    verify(&from_hip("-O0"), 192, "loop", IN_C_LOOP);
}

#[test]
fn gfortran_hits_where_the_condition_holds() {
    let in_probe: &[Case] = &[
        ("mod(i, 5) == 2 .and. step /= 1", |i, step| i % 5 == 2 && step != 1),
        ("x > 12 .or. .not. i >= 1", |i, step| i + 2 * step > 24 || i == 0),
        ("grid(i, step - 1) == 113", |i, step| i == 13 && step == 1),
    ];
    // Its address differs from item to item, so a screen that was not guarded would be wrong.
    let moving: Case = ("total > 130", |i, step| step == 2 && 3 * i + 101 > 130);
    verify(&from_gfortran("-O0"), 24, "probe", &[in_probe, &[moving]].concat());
    verify(&from_gfortran("-O2"), 24, "probe", in_probe);
    let in_loop: &[Case] = &[("sums(i) > 130", |i, step| step == 2 && 3 * i + 101 > 130)];
    verify(&from_gfortran("-O0"), 24, "loop", in_loop);
}

#[test]
fn stops_have_their_lanes_and_are_counted() {
    for level in ["-O0", "-O2"] {
        let commands = "break @probe if step == 2 && i % 32 == 5 \n ignore 1 2
             run 1 \n print i \n continue \n print i \n continue \n info breakpoints";
        let transcript = debug(&from_hip(level), commands);
        transcript.has("… exited normally] \n breakpoint already hit 4 times");
        let (stops, items) =
            (transcript.lines("… hit Breakpoint 1, …"), transcript.lines("$… = …"));
        assert_eq!((stops.len(), items.len()), (2, 2), "{}", transcript.text);
        for (stop, item) in stops.into_iter().zip(items) {
            let lanes = match &item[5..] {
                "5" | "101" => "with lanes [5 37],",
                "69" | "165" => "with lanes [5],",
                other => panic!("item {other} is not the first of its wave"),
            };
            assert!(stop.contains(lanes), "{}", transcript.text);
        }
    }
}

#[test]
fn a_condition_that_fails_in_one_item_stops_there() {
    let fails = |program: &Program, condition: &str, error: &str| {
        debug(program, &format!("break @probe if {condition} \n run 1 \n print i * 10 + step"))
            .has(&format!("Error in testing … \n …{error}… \n $1 = 232"));
    };
    for program in [from_gcc("-O0"), from_hip("-O2")] {
        fails(&program, "0 / (i * 10 + step - 232)", "Division by zero");
        fails(&program, "0 << 32 * (i * 10 + step == 232)", "The shift count must be");
        let wild = "cell[(i * 10 + step == 232) * 0x100000000000].id > 0";
        fails(&program, wild, "Cannot access memory");
    }
    fails(&from_gfortran("-O0"), "grid(i + step / 2, 0) < 0", "no such vector element");
}

/// Goes on from the start of item 170, with conditions that are never true ahead of it.
fn past_false_conditions(commands: &str) -> Transcript {
    let ahead = ["probe", "store", "race"].map(|mark| format!("break @{mark} if i < 0 \n"));
    debug(&from_hip("-O0"), &format!("tbreak @start if i == 170 \n {} {commands}", ahead.concat()))
}

#[test]
fn a_false_condition_hides_no_other_stop() {
    let line = |mark| format!("{}\t…", from_hip("-O0").line(mark));
    past_false_conditions(
        "run 1 \n next 2 \n step \n finish \n advance @store \n print step \n next",
    )
    .has(&format!(
        "{} \n probe (i=170, step=0, … \n Value returned is $1 = 308.5 \n {} \n {}",
        line("loop"),
        line("store"),
        line("race")
    ));
    past_false_conditions("run 1 \n break @probe if i == 170 && step == 2 \n continue")
        .has("… hit Breakpoint 5, with lanes [10], probe (i=170, step=2, …");
    past_false_conditions("run 1 \n watch -l sums[170] \n continue").has("New value = inf");
    past_false_conditions("catch fpe \n run 1 \n continue").has("…division by zero…");
}

#[test]
fn a_false_condition_hides_no_violation() {
    past_false_conditions("set check on \n run 1 \n continue")
        .has(&format!("…race… \n …{}", from_hip("-O0").at("race")));
}

#[test]
fn the_other_waves_stand_where_they_did_the_last_time() {
    let program = crate::lanes::lanes();
    for stop in ["tbreak @store", "break @then if i == 70"] {
        let commands = format!("{stop} \n run \n info threads \n kill \n delete \n").repeat(12);
        let transcript = debug(&program, &commands);
        // The columns are as wide as the process's id makes them.
        let place = |row: &str| row.split_once("AMDGPU Wave").unwrap().1.replace(' ', "");
        let rows = transcript.lines("… AMDGPU Wave … fill (…) at …").into_iter().map(place);
        let rows = Vec::from_iter(rows);
        let first = &rows[..rows.len() / 12];
        assert!(first.len() >= 2, "{}", transcript.text);
        assert!(rows.chunks(first.len()).all(|it| it == first), "{}", transcript.text);
    }
}

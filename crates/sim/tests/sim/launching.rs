//! How a program finds the simulator, and what is left when either of them ends.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::process::Command;

use gpu::{Backend, EventKind};
use sim::{Config, Simulator};

use crate::debugging::spinning;
use crate::harness::{Debuggee, SUM, command_on, in_own_process, inherited, scenarios};

fn refusal(config: Config, found: &[&str]) -> Option<String> {
    let found: Vec<String> = found.iter().map(|&name| name.into()).collect();
    Simulator::new(config)
        .launch_environment(&found, &inherited)
        .err()
        .map(|error| error.to_string())
}

#[test]
fn what_cannot_be_simulated_is_refused_with_the_remedy() {
    assert_eq!(sim::ARCHITECTURES, isa::Arch::ALL.map(isa::Arch::name));
    let only = |name: &str| Config { architecture: Some(name.into()), ..Config::default() };
    for (config, found, expected) in [
        (
            Config::default(),
            &["gfx1030"][..],
            "is for gfx1030, but the simulator runs gfx900, gfx906",
        ),
        (Config::default(), &["gfx1030"], "rebuild with -foffload-options=-march=gfx906"),
        (only("gfx1030"), &[], "cannot simulate gfx1030"),
        (only("gfx900"), &["gfx906"], "rebuild with -foffload-options=-march=gfx900"),
        (Config { agents: 0, ..Config::default() }, &[], "cannot simulate 0 GPUs"),
        (Config { without_precise_memory: vec![2], ..Config::default() }, &[], "there is no GPU 2"),
    ] {
        let refusal = refusal(config, found).unwrap();
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert_eq!(refusal(Config::default(), &["gfx1030", "gfx900:xnack-"]), None);
}

/// Runs a kernel with only these variables inherited, and returns what the simulator set.
fn launch_with(variables: &[(&str, OsString)]) -> HashMap<OsString, OsString> {
    let variable =
        |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.clone());
    let mut simulator = Simulator::new(Config::default());
    let set = simulator.launch_environment(&["gfx906".into()], &variable).unwrap();
    let mut command = Command::new(scenarios().path());
    command.arg("sum").env_clear().envs(variables.to_vec()).envs(set.clone());
    assert_eq!(testkit::run(&mut command).success(), SUM);
    assert_eq!(simulator.kernels_run(), Some(1));
    set.into_iter().collect()
}

#[test]
fn the_library_needs_no_home() {
    let temporary = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let library = |home: &str| {
        let set = launch_with(&[("HOME", home.into()), ("TMPDIR", temporary.path().into())]);
        std::path::PathBuf::from(&set[&OsString::from("HSA_RUNTIME_LIB")])
    };
    let unpacked = library("");
    assert!(unpacked.starts_with(temporary.path()));
    // Not even root can write there.
    assert_eq!(library("/proc/self"), unpacked);

    // A folder that others could have filled is not used.
    let place = unpacked.ancestors().nth(2).unwrap();
    fs::set_permissions(place, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
    assert!(library("").starts_with("/proc"));
}

#[test]
fn the_library_wins_over_another_and_a_damaged_copy_is_replaced() {
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let other = home.path().join("libhsa-runtime64.so.1");
    fs::write(&other, "another runtime").unwrap();
    let variables = [
        ("HOME", home.path().into()),
        ("LD_LIBRARY_PATH", home.path().into()),
        ("HSA_RUNTIME_LIB", other.into()),
    ];
    let set = launch_with(&variables);
    let library = std::path::Path::new(&set[&OsString::from("HSA_RUNTIME_LIB")]);
    assert!(library.starts_with(home.path().join(".cache/wavebreak")));
    let search_path = format!("{}:{}", library.parent().unwrap().display(), home.path().display());
    assert_eq!(set[&OsString::from("LD_LIBRARY_PATH")], *search_path);

    fs::write(library, "damaged").unwrap();
    launch_with(&variables);
}

#[test]
fn the_children_of_a_script_are_served_side_by_side() {
    let mut simulator = Simulator::new(Config::default());
    let mut script = command_on(&mut simulator, "sh");
    script.args(["-c", r#""$0" sum & "$0" sum; wait"#]).arg(scenarios().path());
    assert_eq!(testkit::run(&mut script).success(), SUM.repeat(2));
    assert_eq!(simulator.kernels_run(), Some(2));
}

#[test]
fn a_program_ends_when_its_simulator_does() {
    let (Debuggee { simulator, mut running, .. }, _) = spinning();
    drop(simulator);
    let output = running.wait();
    assert!(output.stderr.contains("the simulated GPU is gone"), "{}", output.stderr);
    assert_eq!(output.status, 125);
}

/// This process's threads, descriptors, and mappings of a gigabyte or more.
fn resources() -> [usize; 3] {
    let count = |folder| fs::read_dir(folder).unwrap().count();
    let is_huge = |line: &&str| {
        let mut ends = line.split(['-', ' ']).map(|end| u64::from_str_radix(end, 16));
        let start = ends.next().unwrap().unwrap();
        ends.next().unwrap().unwrap() - start >= 1 << 30
    };
    let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().filter(is_huge).count();
    [count("/proc/self/task"), count("/proc/self/fd"), mappings]
}

#[test]
fn a_program_killed_in_a_kernel_leaves_nothing_behind() {
    scenarios();
    in_own_process(Command::new, || {
        let before = resources();
        let (mut debuggee, waves) = spinning();
        assert!(resources().iter().zip(before).all(|(&now, before)| now > before));
        debuggee.device.stop_wave(waves[0]).unwrap();
        debuggee.running.child.kill().unwrap();
        while !debuggee.device.agents().unwrap().is_empty() {
            std::thread::yield_now();
        }
        assert!(matches!(debuggee.event(), EventKind::WaveTerminated(wave) if wave == waves[0]));
        assert!(matches!(debuggee.event(), EventKind::RuntimeUnloaded));
        assert_eq!(debuggee.device.waves().unwrap(), []);
        assert_eq!(debuggee.simulator.kernels_run(), Some(1));

        // The simulator keeps its listening socket, and the thread that waits there.
        let Debuggee { simulator, device, running, .. } = debuggee;
        drop((device, running));
        while resources() != [before[0] + 1, before[1] + 1, before[2]] {
            std::thread::yield_now();
        }
        drop(simulator);
        while resources() != before {
            std::thread::yield_now();
        }
    });
}

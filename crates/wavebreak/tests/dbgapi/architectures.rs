//! AMD's library and the simulator must tell the same story on every architecture.

use dbgapi::{Hardware, Library};
use testkit::{Build, Program};

use crate::harness::{Transcript, WAVEBREAK, merged, with_commands, with_marks};
use crate::installed;

pub fn stages(architecture: &str) -> Program {
    Build::new("stages.c").clang_offload(architecture).compile()
}

#[track_caller]
fn debug_on(options: &str, program: &Program, commands: &str) -> Transcript {
    let mut command = merged(WAVEBREAK);
    command.args(options.split(' ')).arg("--dbgapi").arg(installed("librocm-dbgapi.so"));
    let transcript = Transcript::of(
        with_commands(&mut command, &with_marks(program, commands)).arg(program.path()),
    );
    transcript.lacks("amd-dbgapi:").lacks("refused a request");
    transcript
}

#[test]
fn registers_memory_and_instructions_are_the_same_through_the_library() {
    let commands = "tbreak @cubed if value == 200 \n run \n set scheduler-locking on \n echo from\\n
        bt 2 \n print square \n lane 9 \n print square \n lane 8 \n set var cubed = 7
        set $steps = 0 \n while $steps++ < 60 \n x/i $pc \n print/x $v0 \n print/x $s4 \n print/x $s33
        print/x $exec \n print/x $vcc \n print/x $m0 \n if $displaced \n break *$pc \n end \n stepi \n delete \n end
        echo to\\n \n set scheduler-locking off \n continue";
    // The library's own step over this call goes wrong, both in place and out of line.
    let mut has_met_overlapping_call = [false; 2];
    for (architecture, displaced) in sim::ARCHITECTURES.iter().zip([0, 1, 0, 1, 1]) {
        let commands = &commands.replace("$displaced", &displaced.to_string());
        let program = stages(architecture);
        let [direct, through_library] = ["--gpu sim", "--gpu sim-dbgapi"].map(|options| {
            let transcript = debug_on(options, &program, commands);
            transcript.has("$1 = 40000 \n $2 = 40401 \n cube 7 on the GPU");
            let lines = transcript
                .text
                .lines()
                .skip_while(|line| *line != "from")
                .take_while(|line| *line != "to");
            // The library numbers waves as it meets them, and adds the target to a branch.
            let lines = lines.filter_map(|line| line.split("  # 0x").next());
            Vec::from_iter(lines.filter(|line| !line.contains("AMDGPU")).map(String::from))
        });
        assert!(direct.len() > 420, "{direct:?}");
        assert_eq!(direct.len(), through_library.len(), "{architecture}");
        has_met_overlapping_call[displaced] |=
            direct.iter().any(|line| line.ends_with("s_swappc_b64 s[30:31], s[30:31]"));
        for (direct, through_library) in direct.iter().zip(&through_library) {
            assert_eq!(direct, through_library, "{architecture}");
        }
    }
    assert_eq!(has_met_overlapping_call, [true; 2]);
}

#[test]
fn follows_a_fork_and_an_exec_to_a_second_kernel() {
    let commands = "set follow-fork-mode child \n set detach-on-fork off \n break @cubed if value == 200
        run fork \n continue \n print square \n info inferiors \n continue \n inferior 1 \n continue";
    debug_on("--gpu sim-dbgapi --gpu-count 2", &stages("gfx90a"), commands).has(
        "Thread … hit Breakpoint 1, with lanes [8], cube …
         cube 8000000 on the GPU
         process … is executing new program: …
         Thread 2.… hit Breakpoint 1, with lanes [8], cube …
         $1 = 40000
         cube 8000000 on the GPU
         [Inferior 2 (process …) exited normally]
         [Inferior 1 (process …) exited normally]",
    );
}

/// The simulator has no RDNA, so this is as far as it can be tested.
#[test]
fn the_library_describes_rdna() {
    let mut hardware = Hardware::new(Library::find(Some(&installed("librocm-dbgapi.so"))).unwrap());
    for (machine, name, breakpoint, end) in [
        (0x36, "gfx1030", 0xbf92_0001_u32, 0xbf81_0000_u32),
        (0x41, "gfx1100", 0xbf90_0001, 0xbfb0_0000),
        (0x48, "gfx1200", 0xbf90_0001, 0xbfb0_0000),
    ] {
        let architecture = hardware.architecture(machine).unwrap();
        assert_eq!(
            (architecture.name(), architecture.breakpoint_instruction()),
            (name, &breakpoint.to_le_bytes()[..])
        );
        let text = |word: u32| architecture.disassemble(0, &word.to_le_bytes()).map(|it| it.text);
        assert_eq!(
            [text(breakpoint), text(end)],
            [Some("s_trap 1".into()), Some("s_endpgm".into())]
        );
        // The numbers of exec, vcc and v5 for 32 lanes and for 64 lead to the same register.
        let registers = [[1, 17], [512, 768], [1541, 2565]]
            .map(|pair| pair.map(|it| architecture.dwarf_register(it)));
        assert!(registers.iter().all(|[narrow, wide]| narrow.is_some() && narrow == wide));
        assert_ne!(registers[0], registers[1]);
    }
    assert!(hardware.architecture(1).is_err());
}

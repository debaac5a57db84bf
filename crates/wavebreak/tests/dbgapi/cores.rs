//! AMD's library reads the simulator's cores, and we read those that were written through it.

use testkit::Build;

use crate::architectures::stages;
use crate::installed;
use crate::saved_waves::Saved;

#[test]
fn both_readers_agree_with_both_writers() {
    let library = installed("librocm-dbgapi.so");
    let through_library = ["--gpu", "sim-dbgapi", "--dbgapi", library.to_str().unwrap()];
    let back_ends = [&["--gpu", "sim"][..], &through_library];
    let of_each_wave =
        ["$pc", "$exec", "$vcc", "$m0", "$mode", "$status", "$s4", "$s33", "$v0", "$v9"]
            .map(|register| format!("thread apply 3 4 -q print/x {register} \n"));
    let questions = &format!(
        "{} bt \n info lanes \n lane apply all -q print square \n x/4wx local#0 \n info dispatches",
        of_each_wave.concat()
    );
    // Every wave has such a lane, so none can end before the stop.
    let stop = "break @cubed if value % 64 == 8 \n run";
    for architecture in sim::ARCHITECTURES {
        let program = stages(architecture);
        for writer in back_ends {
            let saved = Saved::at(&program, writer, stop, questions);
            let is_at =
                |value: &u32| !saved.live.lines(&format!("#0  cube (value={value}) …")).is_empty();
            let square = [8, 72, 136, 200].into_iter().find(is_at).unwrap().pow(2);
            saved.live.has(&format!(
                "$20 = {{0x…}} \n $… = {square} \n local#0x0:… \n cube 8000000 on the GPU"
            ));
            for reader in back_ends {
                saved.agrees(reader, &saved.core());
            }
        }
    }
}

#[test]
fn the_library_finds_the_private_memory_of_thousands_of_waves() {
    let build = Build::new("crowd.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906");
    let (program, library) = (build.compile(), installed("librocm-dbgapi.so"));
    let questions = "thread apply all -q -s print i";
    let saved = Saved::at(&program, &["--gpu", "sim"], "break @odd \n run", questions);
    let options = ["--gpu", "sim-dbgapi", "--dbgapi", library.to_str().unwrap()];
    assert!(saved.agrees(&options, &saved.core()).lines("$… = …").len() > 2048);
}

/// The simulator has no RDNA, so a GPU with no waves has to pass for one.
#[test]
fn an_architecture_that_we_do_not_know_goes_to_the_library() {
    let program = stages("gfx906");
    let saved = Saved::at(&program, &["--gpu", "sim"], "break fflush \n run", "");
    let mut bytes = std::fs::read(saved.core()).unwrap();
    let note = bytes.windows(8).position(|it| it == b"AMDGPU\0\0").unwrap();
    let version =
        note + bytes[note..].windows(4).position(|it| it == 90_006_u32.to_le_bytes()).unwrap();
    bytes[version..][..4].copy_from_slice(&110_000_u32.to_le_bytes());
    std::fs::write(saved.core(), bytes).unwrap();
    let library = installed("librocm-dbgapi.so");
    let options = ["--gpu", "sim", "--dbgapi", library.to_str().unwrap()];
    saved
        .examine(&options, &saved.core(), "info agents \n info queues")
        .has("… AMDGPU Agent (GPUID 1) gfx1100 … \n … AMDGPU Queue 1:1 (QID 1) HSA …")
        .lacks("warning");
}

//! Says what a program's files give a debugger.

use std::path::Path;
use std::sync::Arc;

use engine::{Engine, OwnSignals};
use symbols::Module;

use super::{Verdict, lacks, works};
use crate::Result;

pub fn examine(path: &Path) -> Result<Vec<Verdict>> {
    let mut engine = Engine::new(OwnSignals::block()?, None, Box::new(drop));
    engine.set_program(1, Some(path))?;
    let inferior = engine.selected_inferior();
    let Some(executable) = inferior.executable() else {
        return Err(
            format!("{} is a script; name the program that it starts", path.display()).into()
        );
    };
    let mut verdicts = vec![debug_information(executable)];
    for holder in inferior.all_modules().iter().filter(|module| module.gpu_name().is_none()) {
        verdicts.extend(holder.gpu_images().iter().map(|it| gpu_image(holder, &it.module)));
    }
    if verdicts.len() == 1 {
        verdicts.push(lacks(
            "GPU code",
            "There is none in it, or in the libraries that its run path or LD_LIBRARY_PATH leads \
             to.",
            "If it has target regions, build it with the flags above.",
        ));
    }
    Ok(verdicts)
}

/// A compiler's runtime and start files may bring debug information of their own.
fn describes_its_main(module: &Arc<Module>) -> bool {
    module.main_function().is_some() || module.symbols_named("main").is_empty()
}

fn debug_information(module: &Arc<Module>) -> Verdict {
    let subject = "debug info";
    if !module.has_debug_info() || !describes_its_main(module) {
        let fact = if module.has_symbols() { "It has only symbols." } else { "It is stripped." };
        return lacks(subject, fact, "Compile and link it with -g, and do not strip it.");
    }
    match module.debug_file() {
        Some(file) => works(subject, format!("It is in {}.", file.display())),
        None => works(subject, "It has lines and variables."),
    }
}

fn gpu_image(holder: &Module, image: &Arc<Module>) -> Verdict {
    let subject = "GPU code";
    let architecture = image.gpu_name().unwrap_or("An unknown architecture");
    let file = holder.path().file_name().unwrap_or_default().display();
    let is_programs_kernel = |name: &str| name.ends_with(".kd") && !gpu::is_runtime_kernel(name);
    let kernels: Vec<_> = image.symbols().filter(|it| is_programs_kernel(&it.name)).collect();
    let count = report::counted(kernels.len() as u64, "kernel");
    let fact = format!("{architecture} in {file}: {count}");
    let has_lines = kernels.iter().any(|descriptor| {
        let code = image.symbols_named(descriptor.name.trim_end_matches(".kd"));
        code.iter().any(|symbol| image.line_at(symbol.address).is_some())
    });
    if !has_lines && !kernels.is_empty() {
        lacks(subject, fact + ", without debug information.", "Compile and link it with -g.")
    } else if !sim::ARCHITECTURES.contains(&architecture) {
        lacks(
            subject,
            fact + ", which only such a GPU can run.",
            "For the simulator, add -foffload-options=-march=gfx906 (GCC) or \
             --offload-arch=gfx906.",
        )
    } else {
        works(subject, fact + ", with debug information. The simulator runs it.")
    }
}

//! The manual page and the shells' completions, made from the definitions of options and commands.

use std::io::Write;

use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::{Result, arguments};

const STATUSES: [(&str, &str); 4] = [
    ("125", "Wavebreak itself could not do the job."),
    ("128 + N", "Host code died of signal N."),
    ("66", "A GPU fault, a diagnosed hang, or any other error finding."),
    ("The program's own", "Otherwise."),
];
const FILES: [(&str, &str); 4] = [
    ("~/.config/wavebreak/init", "Commands that run at every start."),
    ("~/.local/state/wavebreak/history", "The commands that were typed."),
    ("~/.cache/wavebreak", "The libraries that programs load. It may be deleted."),
    ("/usr/share/doc/wavebreak", "The whole manual, if the Debian package is installed."),
];

pub fn completions(shell: Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut arguments::definition(), "wavebreak", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(0)
}

fn entry(page: &mut Roff, term: &str, text: &str) {
    page.control("TP", []).text([bold(term)]).text([roman(text.replace('\n', " "))]);
}

pub fn page() -> Result<u8> {
    let mut definition = arguments::definition();
    definition.build();
    let mut text = Vec::new();
    let main = Man::new(definition.clone());
    main.render_title(&mut text)?;
    main.render_name_section(&mut text)?;
    main.render_synopsis_section(&mut text)?;
    main.render_options_section(&mut text)?;

    let mut page = Roff::new();
    for mode in definition.get_subcommands_mut() {
        let usage = mode.render_usage().to_string();
        let about = mode.get_about().map(ToString::to_string).unwrap_or_default();
        page.control("SH", [format!("wavebreak {}", mode.get_name()).to_uppercase().as_str()]);
        entry(&mut page, usage.trim_start_matches("Usage: "), &about);
        for option in mode.get_arguments().filter(|it| it.get_id() != "help") {
            let help = option.get_help().map(ToString::to_string).unwrap_or_default();
            entry(&mut page, &option.to_string(), &help);
        }
    }
    page.control("SH", ["COMMANDS"]);
    let mut class = "";
    for command in cli::descriptions() {
        if std::mem::replace(&mut class, command.class) != class {
            page.control("SS", [class]);
        }
        entry(&mut page, command.usage, command.help);
    }
    page.control("SH", ["EXIT STATUS"]).text([roman("Of run and check, the first that fits:")]);
    STATUSES.iter().for_each(|(status, when)| entry(&mut page, status, when));
    page.control("SH", ["FILES"]);
    FILES.iter().for_each(|(file, holds)| entry(&mut page, file, holds));
    page.to_writer(&mut text)?;
    std::io::stdout().write_all(&text)?;
    Ok(0)
}

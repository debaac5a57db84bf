//! `wavebreak merge`.

use std::path::Path;

use engine::describe;
use report::Merged;

use crate::{Result, complain, print};

pub fn merge(folder: &Path, page: Option<&Path>) -> Result<u8> {
    if folder.is_file() {
        let cause = format!("{} is a file, not a directory of reports", folder.display());
        let remedy =
            "end the name in a slash, as in \"--report out/\", or all ranks write one file";
        return Err(format!("{cause}; {remedy}").into());
    }
    let merged = Merged::of_folder(folder).map_err(|cause| {
        format!("cannot read the directory {}: {}", folder.display(), describe(&cause))
    })?;
    for (name, cause) in &merged.damaged {
        complain(&format!("warning: {} is left out: {cause}\n", folder.join(name).display()));
    }
    if merged.report_count() == 0 {
        let how = match merged.damaged.is_empty() {
            true => "\"wavebreak run --report DIR/\" writes them",
            false => "every file there is left out, for the reason above",
        };
        return Err(format!("there is no report in {}; {how}", folder.display()).into());
    }
    print(&merged.to_string())?;
    if let Some(path) = page {
        std::fs::write(path, merged.to_html())
            .map_err(|cause| format!("cannot write {}: {}", path.display(), describe(&cause)))?;
    }
    Ok(0)
}

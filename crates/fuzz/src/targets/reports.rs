//! Merges the reports in the input, between which are form feeds, into text and into a page.

use std::sync::LazyLock;

use report::Merged;
use serde_json::{Value, json};

use crate::fixtures;

/// What the page has of its own.
static SCRIPTS: LazyLock<usize> = LazyLock::new(|| scripts(&Merged::default()));

fn scripts(merged: &Merged) -> usize {
    merged.to_html().matches("<script").count()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let program = fixtures::of_wavebreak("kernels.c").offload("gfx906").flags("-O0").compile();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.json");
    let mut check = fixtures::wavebreak();
    testkit::run(check.args(["check", "--report"]).arg(&path).arg(program.path()).arg("unmapped"));

    let first_release = fixtures::path("wavebreak/tests/reports/first-release.json");
    let seed = |path| {
        let unranked: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let mut ranked = unranked.clone();
        (ranked["rank"], ranked["job_size"]) = (json!(1), json!(4));
        let frames = &unranked["findings"][0]["stack"];
        ranked["stacks"] =
            json!([{"process": 7, "threads": [1, 2], "is_wave": false, "stack": frames}]);
        [format!("{ranked}").into(), format!("{ranked}\x0c{unranked}").into()]
    };
    [path, first_release].map(seed).concat()
}

pub fn run(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    for (number, report) in input.splitn(4, |&byte| byte == 0x0c).enumerate() {
        std::fs::write(folder.path().join(format!("{number}.json")), report).unwrap();
    }
    let merged = Merged::of_folder(folder.path()).unwrap();
    assert!(merged.to_string().contains(&merged.summary()));
    assert_eq!(scripts(&merged), *SCRIPTS, "a report's text has become markup");
    merged.damaged.is_empty()
}

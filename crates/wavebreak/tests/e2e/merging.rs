//! `wavebreak merge` on reports that are old, damaged, or full of markup.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Transcript, WAVEBREAK, merged};

/// Rank 5 of a job, as the first release wrote it.
const OLD_REPORT: &str = include_str!("../reports/first-release.json");

pub fn merge(folder: &Path) -> Transcript {
    Transcript::of(
        merged(WAVEBREAK).arg("merge").arg(folder).arg("--html").arg(folder.join("page.html")),
    )
}

fn write_rank(folder: &Path, rank: u32, change: impl FnOnce(&mut Value)) {
    let mut report: Value = serde_json::from_str(OLD_REPORT).unwrap();
    report["rank"] = rank.into();
    change(&mut report);
    std::fs::write(folder.join(format!("rank-{rank}.json")), report.to_string()).unwrap();
}

#[test]
fn an_impossible_job_size_makes_no_rank_missing() {
    let folder = tempfile::tempdir().unwrap();
    write_rank(folder.path(), 0, |report| report["job_size"] = u32::MAX.into());
    merge(folder.path()).has("rank 0: exited with status 66").lacks("left no report");
}

#[test]
fn each_finding_comes_once_and_damaged_reports_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write("rank-5.json", OLD_REPORT);
    (0..3).for_each(|rank| write_rank(folder.path(), rank, |_| {}));
    write_rank(folder.path(), 10, |report| report["findings"][0]["line"] = 15.into());
    write_rank(folder.path(), 6, |report| report["format"] = 2.into());
    write("rank-3.json", &OLD_REPORT[..200]);
    write("rank-4.json", "");
    write("rank-5-copy.json", OLD_REPORT);
    write("notes.txt", "not a report");
    std::fs::create_dir(folder.path().join("rank-7.json")).unwrap();

    let transcript = merge(folder.path());
    transcript.has(
        "warning: …/rank-3.json is left out: it is damaged, or not a report: EOF …
         warning: …/rank-4.json is left out: it is damaged, …
         warning: …/rank-6.json is left out: it has format 2; …
         warning: …/rank-7.json is left out: it is not a regular file
         warning: …/rank-5-copy.json is left out: another file has rank 5 too
         ranks 0-2,5: error[unmapped-access]: 4-byte read of host address … (4 times)
         at mesh.c:14 in total._omp_fn.0, …
         #2  main at mesh.c:20
         rank 10: error[unmapped-access]: …
         ranks 0-2,5,10: exited with status 66
         5 reports merged, 5 left out; 5 kernels ran; 2 errors",
    );
    assert_eq!((transcript.status, transcript.lines("…error[…").len()), (0, 2));
}

#[test]
fn a_folder_without_reports_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(merge(folder.path()).has("wavebreak: there is no report in …").status, 125);
    assert_eq!(
        merge(&folder.path().join("typo")).has("…typo: No such file or directory").status,
        125
    );
}

#[test]
fn a_report_that_all_ranks_shared_is_explained() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(merge(file.path()).has("… is a file, …\"--report out/\"…").status, 125);
}

#[test]
fn reports_left_by_a_larger_job_are_pointed_out() {
    let folder = tempfile::tempdir().unwrap();
    let job = |size: u32| {
        (0..size)
            .for_each(|rank| write_rank(folder.path(), rank, |it| it["job_size"] = size.into()));
        merge(folder.path())
    };
    job(4).lacks("they mix");
    job(2).has("4 reports merged; …; they mix jobs of 2 and of 4 ranks, …");
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("they mix jobs"), "{page}");
}

#[test]
fn the_programs_text_stays_text() {
    const MARKUP: &str = "</title></svg><script>alert(\"x\")</script>\u{1b}[2J";
    let folder = tempfile::tempdir().unwrap();
    write_rank(folder.path(), 0, |report| {
        let frame = json!({"function": MARKUP, "file": MARKUP, "line": 14, "address": "0x1"});
        for field in ["message", "file", "source", "function", "thread", "advice"] {
            report["findings"][0][field] = MARKUP.into();
        }
        report["findings"][0]["stack"] = json!([frame]);
        report["program"] = MARKUP.into();
        report["ended_by"] = MARKUP.into();
        report["sources"] = json!({MARKUP: {"13": "if (a < b && c)", "14": MARKUP}});
        report["stacks"] =
            json!([{"process": 1, "threads": [1], "is_wave": false, "stack": [frame]}]);
    });
    std::fs::write(folder.path().join("<script>.json"), MARKUP).unwrap();
    merge(folder.path()).lacks("\u{1b}");
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(
        page.contains("<td>if (a &lt; b &amp;&amp; c)</td>") && page.contains("<rect"),
        "{page}"
    );
    assert_eq!(page.matches("</svg>").count(), 1);
    for foreign in ["<script", "\u{1b}", "src=", "href=", "url("] {
        assert!(!page.contains(foreign), "{foreign} is in:\n{page}");
    }
}

//! The merged reports as one HTML page that needs no other file. The template escapes all text.

mod picture;

use picture::Picture;
use serde::Serialize;
use tinytemplate::TinyTemplate;

use crate::{Merged, MergedFinding, Related, harmless, numbered};

/// How many lines before and after a place are shown.
pub const EXCERPT_REACH: u32 = 3;

#[derive(Serialize)]
struct Page {
    style: &'static str,
    programs: String,
    summary: String,
    fates: Vec<Row>,
    damaged: Vec<Row>,
    findings: Vec<Card>,
    picture: Option<Picture>,
    tree: String,
}

#[derive(Serialize)]
struct Row {
    who: String,
    what: String,
}

#[derive(Serialize)]
struct Card {
    severity: String,
    kind: String,
    ranks: String,
    count: Option<u64>,
    message: String,
    advice: Option<String>,
    places: Vec<Place>,
}

#[derive(Serialize)]
struct Place {
    label: String,
    at: Option<String>,
    who: String,
    excerpt: Vec<SourceRow>,
    frames: Vec<String>,
}

#[derive(Serialize)]
struct SourceRow {
    number: u32,
    text: String,
    is_marked: bool,
}

fn text(text: &str) -> String {
    harmless(text).into_owned()
}

impl Merged {
    /// The whole page.
    pub fn to_html(&self) -> String {
        let row = |who: &str, what: &str| Row { who: text(who), what: text(what) };
        let page = Page {
            style: include_str!("style.css"),
            programs: text(&self.programs.iter().take(4).cloned().collect::<Vec<_>>().join(", ")),
            summary: self.summary(),
            fates: self
                .fates()
                .iter()
                .map(|(ranks, fate)| row(&numbered("rank", ranks), fate))
                .collect(),
            damaged: self.damaged.iter().map(|(name, cause)| row(name, cause)).collect(),
            findings: self.findings.iter().map(|finding| self.card(finding)).collect(),
            picture: (!self.tree.is_empty()).then(|| Picture::of(&self.tree)),
            tree: text(&self.tree.to_string()),
        };
        let mut templates = TinyTemplate::new();
        let added = templates.add_template("page", include_str!("page.html"));
        added.and_then(|()| templates.render("page", &page)).expect("the template fits its data")
    }

    fn card(&self, MergedFinding { finding, ranks }: &MergedFinding) -> Card {
        Card {
            severity: finding.severity.to_string(),
            kind: finding.kind.to_string(),
            ranks: numbered("rank", ranks),
            count: (finding.count > ranks.len() as u64).then_some(finding.count),
            message: text(&finding.message),
            advice: finding.advice.as_deref().map(text),
            places: finding.places().iter().map(|place| self.place(place)).collect(),
        }
    }

    fn place(&self, place: &Related) -> Place {
        let mut excerpt = Vec::new();
        let at = place.file.as_ref().zip(place.line);
        if let Some((file, line)) = at {
            let row = |(&number, source): (&u32, &String)| SourceRow {
                number,
                text: text(source),
                is_marked: number == line,
            };
            let around = line.saturating_sub(EXCERPT_REACH)..=line.saturating_add(EXCERPT_REACH);
            match self.sources.get(file).filter(|lines| lines.contains_key(&line)) {
                Some(lines) => excerpt.extend(lines.range(around).map(row)),
                None => excerpt.extend(place.source.iter().map(|source| row((&line, source)))),
            }
        }
        Place {
            label: text(&place.label),
            at: at.map(|(file, line)| text(&format!("{file}:{line}"))),
            who: text(&place.who()),
            excerpt,
            frames: place.stack.0.iter().map(|frame| text(&frame.label())).collect(),
        }
    }
}

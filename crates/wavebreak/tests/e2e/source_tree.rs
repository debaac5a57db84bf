//! What the docs say of the source tree is true.

use std::fs;
use std::path::Path;

#[track_caller]
fn read(path: impl AsRef<Path>) -> String {
    let path = Path::new("../..").join(path);
    fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
}

#[test]
fn each_crate_depends_only_on_those_below_it_in_the_table() {
    let page = read("docs/architecture.md");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let table: Vec<_> = rows.collect();
    for folder in fs::read_dir("..").unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        let row = table.iter().position(|it| *it == name);
        let above = &table[..row.unwrap_or_else(|| panic!("the table lacks {name}"))];
        let manifest = read(format!("crates/{name}/Cargo.toml"));
        let section = manifest.split("\n[").find(|it| it.starts_with("dependencies]"));
        for line in section.unwrap_or_default().lines() {
            let dependency = line.split(['.', ' ']).next().unwrap();
            assert!(!above.contains(&dependency), "{name} depends on {dependency}");
        }
    }
}

#[test]
fn the_contributors_guide_quotes_real_code() {
    let unspaced = |text: &str| text.split_whitespace().collect::<String>();
    let guide = read("CONTRIBUTING.md");
    let quotes: Vec<_> = guide.split("```rust\n// ").skip(1).collect();
    assert!(!quotes.is_empty());
    for quote in quotes {
        let (file, code) = quote.split("```").next().unwrap().split_once('\n').unwrap();
        let source = unspaced(&read(file));
        for piece in code.split("\n\n") {
            assert!(source.contains(&unspaced(piece)), "{file} no longer has:\n{piece}");
        }
    }
}

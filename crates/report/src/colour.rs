//! Colour for a terminal, in gdb's scheme. It is laid over finished text, which it leaves as it is.

use std::sync::LazyLock;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use regex_lite::Regex;

const FUNCTION: Style = AnsiColor::Yellow.on_default();
const FILE: Style = AnsiColor::Green.on_default();
const ADDRESS: Style = AnsiColor::Blue.on_default();
const VARIABLE: Style = AnsiColor::Cyan.on_default();
const ASIDE: Style = Style::new().dimmed();

/// The shapes of lines, each with a style for each of its groups. The first that fits counts.
const SHAPES: &[(&str, &[Style])] = &[
    (r"^(error\[[a-z-]+\]:|Deadlock:)", &[AnsiColor::Red.on_default().bold()]),
    (r"^([Ww]arning(?:\[[a-z-]+\])?:)", &[AnsiColor::Magenta.on_default().bold()]),
    (r"^ *(\d+)\t", &[ASIDE]),
    (r"^ +(-- .* --)$", &[ASIDE]),
    (r"^(\$\d+|[\w.]+) = ", &[VARIABLE]),
    (r"^ +at (.+:\d+) in ([^,]+),", &[FILE, FUNCTION]),
    (r"^(?:=>)? *(0x[0-9a-f]+)(?: <(.+?)>)?:\t", &[ADDRESS, FUNCTION]),
    (r"^ +#\d+ +(.+) at (\S+:\d+)$", &[FUNCTION, FILE]),
    (
        r"^(?:#\d+ +)?(?:(0x[0-9a-f]{16}) in )?([^ ]+) \(.*\)(?: (?:at|from) (.+))$",
        &[ADDRESS, FUNCTION, FILE],
    ),
    (r"(0x[0-9a-f]{16}) in ([^ ]+) \(.*\)(?: (?:at|from) (.+))?$", &[ADDRESS, FUNCTION, FILE]),
    (r" at (\S+:\d+)", &[FILE]),
];

/// Whether `stream` is a terminal whose user wants colour, as `NO_COLOR`, `TERM` and their kin say.
pub fn wants_colour(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

/// `text` with its severities, functions, files and addresses in colour.
pub fn coloured(text: &str) -> String {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        SHAPES.iter().map(|shape| Regex::new(shape.0).expect("the pattern is valid")).collect()
    });
    let paint = |line: &str| {
        let mut shapes = PATTERNS.iter().zip(SHAPES);
        let found = shapes.find_map(|(pattern, shape)| Some((pattern.captures(line)?, shape.1)));
        let (mut painted, mut done) = (String::new(), 0);
        for (groups, styles) in found.iter() {
            let parts = groups.iter().skip(1).zip(*styles);
            for (part, style) in parts.filter_map(|(part, style)| Some((part?, style))) {
                painted +=
                    &format!("{}{style}{}{style:#}", &line[done..part.start()], part.as_str());
                done = part.end();
            }
        }
        painted + &line[done..]
    };
    text.split('\n').map(paint).collect::<Vec<_>>().join("\n")
}

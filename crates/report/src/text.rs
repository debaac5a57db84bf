//! The small pieces of text that every front end words alike.

/// `text` with the control characters that could drive a terminal written as octal escapes.
pub fn harmless(text: &str) -> std::borrow::Cow<'_, str> {
    let is_harmful = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    if !text.contains(is_harmful) {
        return text.into();
    }
    let escape =
        |it: char| if is_harmful(it) { format!("\\{:03o}", u32::from(it)) } else { it.into() };
    text.chars().map(escape).collect::<String>().into()
}

/// What follows a noun of which there are `count`.
pub fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// `1 thread`, or `2 threads`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", plural(count))
}

/// `rank 3`, or `ranks 0-2,5`.
pub fn numbered(noun: &str, numbers: &[u32]) -> String {
    format!("{noun}{} {}", plural(numbers.len() as u64), ranges(numbers.iter().copied(), ","))
}

/// Numbers as ranges, such as `2-4,6`.
pub fn ranges(numbers: impl IntoIterator<Item = u32>, separator: &str) -> String {
    let mut numbers: Vec<u32> = numbers.into_iter().collect();
    numbers.sort_unstable();
    let text = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| b - a == 1).map(text).collect::<Vec<_>>().join(separator)
}

//! Changes an input a little: by words if it is text, and else by bytes.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::Target;
use crate::input::EXTREMES;

/// Words that the seeds, being sensible, lack.
const ODD_WORDS: &str = "0 1 -1 64 255 65536 1000000000 2147483647 -2147483648 4294967295 4294967296 \
    9223372036854775807 -9223372036854775808 18446744073709551615 0x7fffffffffffffff 1e999 \
    170141183460469231731687303715884105727 é 𝄞 \u{a0} \u{1b} \\ ' \" null <script>";

/// What the targets draw from a generator, besides numbers.
pub trait Draw {
    /// One of `items`.
    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T;
    /// Up to `most` neighbours among `length` things.
    fn span(&mut self, length: usize, most: usize) -> std::ops::Range<usize>;
    /// Any `count` bytes.
    fn bytes(&mut self, count: usize) -> Vec<u8>;
}

impl Draw for Rng {
    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.usize(..items.len())]
    }

    fn span(&mut self, length: usize, most: usize) -> std::ops::Range<usize> {
        let start = self.usize(..=length);
        start..length.min(start + self.usize(..=most))
    }

    fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.u8(..)).collect()
    }
}

/// Makes mutants for one target.
pub struct Mutator {
    /// The target's seeds, which are also what parts are taken from.
    pub seeds: Vec<Vec<u8>>,
    /// Those of the seeds, if they are text.
    words: Vec<Vec<u8>>,
    odd_words: Vec<&'static [u8]>,
}

/// Names, numbers, and each other byte on its own.
fn words(text: &[u8]) -> Vec<&[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0x80..);
    text.chunk_by(|a, b| is_in_word(a) && is_in_word(b)).collect()
}

impl Mutator {
    /// Makes the target's seeds, which may compile and run programs.
    pub fn new(target: &Target) -> Self {
        let seeds = (target.seeds)();
        let texts = seeds.iter().filter(|_| target.is_text);
        let words: BTreeSet<_> = texts.flat_map(|seed| words(seed)).map(Vec::from).collect();
        let odd_words = ODD_WORDS.split(' ').map(str::as_bytes).collect();
        Self { seeds, words: words.into_iter().collect(), odd_words }
    }

    /// `input` with one change, or in text with up to one for each line.
    pub fn mutate(&self, input: &[u8], random: &mut Rng) -> Vec<u8> {
        if self.words.is_empty() {
            return self.mutate_bytes(input.into(), random);
        }
        let mut text = words(input);
        for _ in 0..=random.usize(..input.split(|&byte| byte == b'\n').count().min(16)) {
            self.mutate_words(&mut text, random);
        }
        text.concat()
    }

    fn mutate_words<'a>(&'a self, text: &mut Vec<&'a [u8]>, random: &mut Rng) {
        // A seed that starts alike is likely to be about the same program.
        let is_alike = |seed: &&Vec<u8>| seed.first() == text.first().and_then(|it| it.first());
        let alike = (0..8).map(|_| random.pick(&self.seeds)).find(is_alike);
        let other = words(alike.unwrap_or_else(|| random.pick(&self.seeds)));
        let (span, choice) = (random.span(text.len(), 2), random.usize(..20));
        let mut find = |text: &[&[u8]], test: fn(&u8) -> bool| {
            let found = Vec::from_iter((1..text.len()).filter(|&at| test(&text[at][0])));
            (!found.is_empty()).then(|| *random.pick(&found))
        };
        let kind = [u8::is_ascii_alphanumeric, u8::is_ascii_punctuation][choice % 2];
        let (number, own, theirs) =
            (find(text, u8::is_ascii_digit), find(text, kind), find(&other, kind));
        let operand = find(text, u8::is_ascii_alphanumeric);
        match (choice, number, own.zip(theirs), operand) {
            (0..6, Some(at), ..) => text[at] = *random.pick(&self.odd_words),
            (0..10, _, Some((own, theirs)), _) => text[own] = other[theirs],
            (0..14, .., Some(at)) => {
                let argument = other.into_iter().skip_while(|word| word != b" ");
                let argument = argument.take_while(|word| word != b"\n");
                text.splice(at..=at, [&b"("[..]].into_iter().chain(argument).chain([&b")"[..]]));
            }
            (14, ..) => drop(text.splice(span, [*random.pick(&self.odd_words)])),
            (15, ..) => drop(text.splice(span, [&random.pick(&self.words)[..]])),
            (16, ..) => drop(text.drain(span)),
            // This nests things deeply.
            (17, ..) => drop(text.splice(span.clone(), text[span].repeat(1 << random.usize(..9)))),
            _ => drop(text.splice(span, other[random.span(other.len(), 12)].to_vec())),
        }
    }

    fn mutate_bytes(&self, mut bytes: Vec<u8>, random: &mut Rng) -> Vec<u8> {
        let (at, size) = (random.usize(..bytes.len() + 1), 1 << random.usize(..4));
        let (at, other) = (at - at % size, random.pick(&self.seeds));
        let new = match random.usize(..8) {
            0 | 1 => random.pick(&EXTREMES).to_le_bytes()[..size].into(),
            2 | 3 => Vec::from_iter(bytes.get(at).map(|byte| byte ^ 1 << random.usize(..8))),
            4 => other[random.span(other.len(), 16)].into(),
            _ => random.bytes(size),
        };
        // Most changes leave the rest where it is, for the sake of offsets and records.
        let replaced = *random.pick(&[new.len(), new.len(), new.len(), new.len(), 0, 8]);
        bytes.splice(at..bytes.len().min(at + replaced), new);
        bytes
    }
}

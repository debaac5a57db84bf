//! Damages a file in place, and undoes that.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use fastrand::Rng;

use super::targets::Target;

/// An offset in `target`. A program's own part of a large section tends to come first.
fn offset_in(target: &Target, random: &mut Rng) -> u64 {
    let range = random.choice(&target.ranges).unwrap();
    let reach = if random.bool() { range.len().min(4096) } else { range.len() };
    (range.start + random.usize(..reach)) as u64
}

/// The bytes that were lost, with their offsets. Dropping it puts them back.
pub struct Harm(PathBuf, Vec<(u64, Vec<u8>)>);

impl Drop for Harm {
    fn drop(&mut self) {
        let file = File::options().write(true).open(&self.0).unwrap();
        self.1.iter().rev().for_each(|(at, bytes)| file.write_all_at(bytes, *at).unwrap());
    }
}

pub fn inflict(target: &Target, random: &mut Rng) -> Harm {
    let file = File::options().read(true).write(true).open(&target.file).unwrap();
    let read = |at: u64, size: u64| {
        let mut bytes = vec![0; size as usize];
        file.read_exact_at(&mut bytes, at).unwrap();
        bytes
    };
    if target.is_cut {
        let (at, end) = (offset_in(target, random), file.metadata().unwrap().len());
        let lost = read(at, end - at);
        file.set_len(at).unwrap();
        return Harm(target.file.clone(), vec![(at, lost)]);
    }
    let mut harm = Harm(target.file.clone(), Vec::new());
    if !target.links.is_empty() {
        for _ in 0..1 + target.links.len() / (4 << random.usize(..5)) {
            let link = random.choice(&target.links).unwrap();
            harm.1.push((link.at as u64, read(link.at as u64, 4)));
            file.write_all_at(&random.choice(&link.others).unwrap().to_le_bytes(), link.at as u64)
                .unwrap();
        }
        return harm;
    }
    for _ in 0..1 << random.usize(..7) {
        let size =
            random.choice(if target.has_words { [1, 4, 8, 8] } else { [1, 1, 1, 4] }).unwrap();
        let at = offset_in(target, random) / size * size;
        // A neighbour's bytes must stay whole, as they may be code that is run.
        let holds = |at: u64, size: u64| {
            target.ranges.iter().any(|it| it.start as u64 <= at && at + size <= it.end as u64)
        };
        let size = if holds(at, size) { size } else { u64::from(holds(at, 1)) };
        let number = |at| read(at, size).iter().rev().fold(0, |sum, &it| sum << 8 | u64::from(it));
        let old = number(at);
        let other = Some(offset_in(target, random) / 8 * 8).filter(|&it| holds(it, size));
        let new = match random.usize(..8) {
            0 => 0,
            1 => u64::MAX,
            2 => (u64::MAX >> 1) >> (64 - 8 * size.max(1)),
            3 => old.wrapping_add(random.u64(..17)).wrapping_sub(8),
            4 => old ^ 1 << random.u64(..8 * size.max(1)),
            5 => random.u64(..),
            // Another's pointer makes cycles, and structures of the wrong kind.
            _ => number(other.unwrap_or(at)),
        };
        harm.1.push((at, read(at, size)));
        file.write_all_at(&new.to_le_bytes()[..size as usize], at).unwrap();
    }
    harm
}

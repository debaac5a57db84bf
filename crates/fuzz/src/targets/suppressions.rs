//! Reads a file of suppressions, and matches it with a frame whose names are the input's first line.

use diagnose::Suppressions;
use report::{Frame, Kind};

use crate::fixtures;

pub fn seeds() -> Vec<Vec<u8>> {
    fixtures::paragraphs(
        "__grid_MOD_relax._omp_fn.0\ndata-race mesh.c:21\nhang,data-race grid::re* # for now\n\n\
         __omp_offloading_fe00_9ce0ae_relax_l15_debug__\n\u{feff}* ./mesh.?\r\nall /home/*\n\n\
         src/grid::relax<std::complex<float> >(int)\n# known\rlost-result *::*x",
    )
}

pub fn run(input: &[u8]) -> bool {
    let (name, rules) = input.split_at(input.iter().position(|&it| it == b'\n').unwrap_or(0));
    let (_file, path) = fixtures::file_with(rules);
    let Ok(suppressions) = Suppressions::read(&path) else { return false };
    let name = Some(String::from_utf8_lossy(name).into_owned());
    let frame = Frame { file: name.clone(), function: name, line: Some(21), ..Frame::default() };
    suppressions.cover(Kind::DataRace, &frame);
    true
}

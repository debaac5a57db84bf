//! Tells the libraries in which a program waits from the program itself.

use symbols::Frame;

/// A library that a thread can wait in, by the sort of thing that it waits for there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Library {
    /// The C library and the languages' own, which wait only in system calls.
    System,
    OpenMp,
    Gpu,
    Mpi,
}

/// The starts of the names of their files.
const FILES: [(Library, &[&str]); 3] = [
    (Library::Gpu, &["libhsa-runtime64.", "libamdhip64.", "libomptarget", "libgomp-plugin-"]),
    (
        Library::Mpi,
        &[
            "libmpi.",
            "libmpi_",
            "libmpich",
            "libmpifort",
            "libopen-pal.",
            "libopen-rte.",
            "libpmi",
            "mca_",
            "libucs.",
        ],
    ),
    (Library::System, &["libstdc++.", "libc++.", "libgfortran.", "libevent"]),
];

pub(super) fn library_of(frame: &Frame) -> Option<Library> {
    let file = frame.module_name();
    let listed = FILES.iter().find(|(_, starts)| starts.iter().any(|it| file.starts_with(it)));
    match listed {
        Some((library, _)) => Some(*library),
        None if runtimes::is_runtime_frame(frame) => Some(Library::OpenMp),
        None if runtimes::is_system_frame(frame) => Some(Library::System),
        // MPI may be linked statically.
        None => frame.symbol().filter(|it| it.name.starts_with("PMPI_")).map(|_| Library::Mpi),
    }
}

/// Whether the frame is a runtime's or the system's.
pub(crate) fn is_library_frame(frame: &Frame) -> bool {
    library_of(frame).is_some()
}

/// How many of these frames, from the innermost, are not the program's. MPI brings any number of
/// libraries of its own, so all that it has called counts.
pub(super) fn depth_in_libraries<'a>(frames: impl Iterator<Item = &'a Frame>) -> usize {
    let libraries: Vec<_> = frames.take(MAX_DEPTH).map(library_of).collect();
    let in_mpi = libraries.iter().rposition(|it| *it == Some(Library::Mpi)).unwrap_or(0);
    in_mpi + libraries[in_mpi..].iter().take_while(|it| it.is_some()).count()
}

/// No library waits deeper than this.
const MAX_DEPTH: usize = 64;

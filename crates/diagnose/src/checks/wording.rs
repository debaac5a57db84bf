//! What a finding says about a violation.

use gpu::{AddressSpace, Check, Touched, Violation};

use crate::explain::noun;

pub(super) struct Words {
    pub message: String,
    /// What happens at the finding's second place.
    pub other: String,
    pub advice: Option<&'static str>,
}

/// The access that a violation is about.
pub(super) fn subject(violation: &Violation) -> Option<Touched> {
    let read = violation.earlier.as_ref().filter(|_| violation.check == Check::UninitializedRead);
    read.unwrap_or(&violation.here).touched
}

fn phrase(Touched { space, address, size, access }: Touched) -> String {
    let place = if space == AddressSpace::LOCAL { "shared address local#" } else { "address " };
    format!("{size}-byte {} of {place}{address:#x}", noun(access))
}

pub(super) fn words(violation: &Violation) -> Words {
    let touched = subject(violation);
    let access = touched.map(phrase).unwrap_or_default();
    let is_shared = touched.is_some_and(|touched| touched.space == AddressSpace::LOCAL);
    let plain = |message, advice| Words { message, other: String::new(), advice };
    match violation.check {
        Check::OutOfBounds if is_shared => plain(
            access,
            Some(
                "That is past the workgroup's shared memory. Check the index, and the size that \
                 the launch asks for.",
            ),
        ),
        Check::UninitializedRead => Words {
            message: format!("{access}, which nothing has written"),
            other: "the value is used".into(),
            advice: Some(match is_shared {
                true => {
                    "Shared memory starts undefined in each workgroup. Write it, and pass a \
                     barrier, before reading it."
                }
                false => {
                    "Device memory starts undefined. Copy the data in, as map(to:), copyin or \
                     hipMemcpy does, or write it first."
                }
            }),
        },
        Check::DataRace => race(violation, access),
        Check::BarrierDivergence => Words {
            message: "the waves of a workgroup wait at different barriers".into(),
            other: "another waits".into(),
            advice: Some(
                "All threads must reach the same barriers in the same order. Move the barrier out \
                 of the condition.",
            ),
        },
        _ => plain(access, None),
    }
}

fn race(Violation { here, earlier, .. }: &Violation, access: String) -> Words {
    let earlier = earlier.as_ref().unwrap_or(here);
    let noun = earlier.touched.map_or("access", |touched| noun(touched.access));
    let (whose, advice) = if earlier.workgroup != here.workgroup {
        (
            "workgroup",
            "No barrier orders workgroups. Use a reduction, an atomic operation, a private copy \
             or a second kernel.",
        )
    } else if earlier.wave != here.wave {
        (
            "wave",
            "Put a barrier between the two, or use a reduction, an atomic operation or a private \
             copy.",
        )
    } else {
        (
            "lane",
            "Only one lane's value is kept. Use a reduction, an atomic operation or a private \
             copy.",
        )
    };
    Words {
        message: format!("{access} races with a {noun} by another {whose}"),
        other: format!("the other {noun} is"),
        advice: Some(advice),
    }
}

//! Explains a refused access, on a GPU or on the host, by what is and was mapped.

use engine::{Engine, Mapped, ReceivedSignal, Signal, ThreadId};
use eval::ObjectShape;
use gpu::{Access, AddressSpace, Fault, Touched};
use report::{Finding, Kind};

use super::{NEAR, Subject, capitalised, construct, directive, place};
use crate::explain::{NULL_REGION, is_readable};

/// Where nothing else is, this many bytes from an object count as near it, or so many times its size.
const FAR: (u64, u64) = (1 << 20, 16);

pub(crate) fn explain_fault(
    engine: &mut Engine,
    thread: ThreadId,
    received: &ReceivedSignal,
    finding: Finding,
) -> Finding {
    match (&received.fault, received.address) {
        (&Some(Fault::Memory { space, address, size, access, .. }), _)
            if finding.kind == Kind::UnmappedAccess && access != Access::Execute =>
        {
            on_gpu(engine, thread, Touched { space, address, size, access }, finding)
        }
        (None, Some(address))
            if !thread.is_wave()
                && received.signal == Signal::SEGV
                && finding.kind == Kind::Signal =>
        {
            on_host(engine, thread, address, finding)
        }
        _ => finding,
    }
}

/// The object that an address which the device refuses was most likely meant to be in.
fn meant(engine: &mut Engine, thread: ThreadId, address: u64) -> Option<Mapped> {
    let [live, ended] =
        [false, true].map(|has_ended| engine.mapped_near(thread.inferior, address, has_ended));
    let is_near = |it: &&Mapped| it.distance(address) < NEAR;
    let is_far = |it: &&Mapped| it.distance(address) < FAR.0.max(FAR.1.saturating_mul(it.size()));
    let near = live.iter().chain(&ended).find(is_near);
    near.or(live.iter().find(is_far).filter(|_| !is_readable(engine, thread, address))).cloned()
}

fn on_gpu(engine: &mut Engine, wave: ThreadId, touched: Touched, finding: Finding) -> Finding {
    match meant(engine, wave, touched.address).map(|it| (it.has_ended, it)) {
        Some((true, mapped)) => Subject::new(finding, mapped, touched).use_after_free(),
        Some((false, mapped))
            if mapped.distance(touched.address.saturating_add(u64::from(touched.size) - 1)) > 0 =>
        {
            Subject::new(finding, mapped, touched).out_of_bounds()
        }
        _ => unmapped(engine, wave, touched.address, finding),
    }
}

/// Names the pointer that the kernel has followed. GCC makes one null if its target is not mapped.
fn unmapped(engine: &mut Engine, wave: ThreadId, address: u64, finding: Finding) -> Finding {
    let (number, launch) = (wave.inferior, engine.launch_under_way(wave.inferior));
    let (mentioned, others) =
        engine.shapes_at_launch(wave, finding.source.as_deref().unwrap_or_default());
    let live = engine.mapped(number).unwrap_or_default();
    let holding = |address: u64| {
        live.iter().find(|it| it.host.as_ref().is_some_and(|host| host.contains(&address)))
    };
    let is_reached = |shape: &ObjectShape| {
        holding(shape.start).is_some()
            || live.iter().any(|it| {
                it.addresses.contains(&shape.start)
                    || it.variable.as_ref().is_some_and(|it| it.shape.start == shape.start)
            })
    };
    let culprit = if address < NULL_REGION {
        let mut unreached = mentioned.iter().filter(|it| it.is_pointer() && !is_reached(it));
        // What a pointer's target points to in turn is no second suspect.
        unreached
            .next()
            .filter(|first| unreached.all(|it| it.name.starts_with(&first.name)))
            .cloned()
    } else {
        [&mentioned, &others]
            .into_iter()
            .find_map(|shapes| engine.variable_at(number, shapes, address))
            .map(|it| it.shape)
    };
    let is_openacc = launch.as_ref().is_some_and(|it| it.is_openacc);
    let Some(shape) = culprit else {
        let is_hip =
            live.iter().any(|it| it.origin.as_ref().is_some_and(|it| it.title.starts_with("hip")));
        let advice =
            (is_hip && launch.is_none() && is_readable(engine, wave, address)).then(|| {
                "The GPU cannot reach the host's memory. Pass the kernel memory from hipMalloc or \
                 hipHostMalloc."
                    .into()
            });
        return Finding {
            directive: launch.as_ref().and_then(directive),
            advice: advice.or(finding.advice),
            ..finding
        };
    };
    let (name, holder) = (&shape.name, shape.holder.and_then(holding));
    let clause = match is_openacc {
        true => format!("copyin({})", shape.open_section()),
        false => format!("map(to: {})", shape.open_section()),
    };
    let by = holder.and_then(|it| it.origin.as_deref()).or(launch.as_ref());
    let who = by.map_or("The program".into(), |it| {
        format!("{} {}", capitalised(&construct(it)), place(it, &finding))
    });
    let advice = match (holder.and_then(Mapped::section), is_reached(&shape)) {
        (_, true) => format!(
            "`{name}` is mapped, but the kernel has reached it through a pointer that still holds \
             the host's address. Map it through that pointer."
        ),
        (Some(whole), _) => format!(
            "{who} maps `{whole}`, but not the array that `{name}` points to. Add {clause}."
        ),
        (None, _) if address < NULL_REGION => {
            format!(
                "{who} does not map what `{name}` points to, so that pointer is null on the GPU. \
                 Add {clause}."
            )
        }
        (None, _) if shape.is_pointer() => {
            format!("{who} does not map what `{name}` points to. Add {clause}.")
        }
        (None, _) => format!(
            "{who} does not map `{name}`, though a pointer leads the kernel there. Map what that \
             points to."
        ),
    };
    Finding {
        variable: Some(name.clone()),
        directive: by.and_then(directive),
        advice: Some(advice),
        ..finding
    }
}

fn on_host(engine: &mut Engine, thread: ThreadId, address: u64, finding: Finding) -> Finding {
    let is_refused = engine.gpu_architecture().is_some() && !is_readable(engine, thread, address);
    let Some(mapped) = is_refused.then(|| engine.mapped_at(thread.inferior, address)).flatten()
    else {
        return finding;
    };
    let subject = Subject::new(
        finding,
        mapped,
        Touched { space: AddressSpace::GLOBAL, address, size: 1, access: Access::Read },
    );
    let (whole, made) = (subject.whole(), subject.made(false));
    let (what, advice) =
        match (subject.mapped.has_ended, &subject.mapped.host, &subject.mapped.origin) {
            (true, ..) => (
                "device memory",
                format!(
                    "{whole} was {made}, and {}. This is its address on the GPU.",
                    subject.ended()
                ),
            ),
            (_, Some(_), _) => (
                "the GPU's copy",
                format!(
                    "{whole} is {made}, and this is its address on the GPU. Use the host's \
                     pointer here, and the GPU's only in kernels."
                ),
            ),
            (_, None, origin) => {
                let copy = match origin.as_ref().map_or("", |it| it.title) {
                    title if title.starts_with("hip") => "hipMemcpy",
                    title if title.starts_with("acc") => "acc_memcpy_from_device",
                    _ => "omp_target_memcpy",
                };
                (
                    "device memory",
                    format!("{whole} is {made}, and only kernels can use it. Copy it with {copy}."),
                )
            }
        };
    let message =
        format!("host code has touched {} in {what}, at address {address:#x}", subject.part());
    subject.conclude(Kind::DevicePointerOnHost, message, advice)
}

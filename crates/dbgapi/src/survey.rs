//! What a machine has for debugging on a real GPU, and what it lacks. It opens no device.

use std::fs;
use std::path::{Path, PathBuf};

use kfd::Family;
use kfd::abi::HSA_CAP_TRAP_DEBUG_SUPPORT;
use rustix::fs::Access;
use rustix::io::Errno;

use crate::{Library, LoadError};

/// A GPU that the compute driver knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundGpu {
    /// Its instruction set, such as `gfx90a`.
    pub architecture: String,
    /// Whether the driver can debug on it.
    pub is_debuggable: bool,
    /// The device file that a program needs for it, besides `/dev/kfd`.
    pub render_node: PathBuf,
}

/// What keeps the debugger from a real GPU. Each displays with its remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// There is none.
    #[error("this machine has no AMD GPU")]
    NoGpu,
    /// There is a card, but the compute driver does not list it.
    #[error(
        "the amdgpu driver does not offer this machine's AMD GPU for computing; load it, or check \
         that ROCm supports the card"
    )]
    NoDriver,
    /// The driver can debug on none of the GPUs, whose architectures these are.
    #[error(
        "the amdgpu driver cannot debug on the {0}; that takes Linux 6.5 or later, and a GPU that \
         ROCm's debugger supports"
    )]
    NotDebuggable(String),
    /// A device file is not there.
    #[error("{} is missing; in a container, pass /dev/kfd and /dev/dri in as devices", .0.display())]
    NoDeviceFile(PathBuf),
    /// The user may not use a device file.
    #[error(
        "you may not read and write {}; join the group that owns it, usually render, and log in \
         again",
        .0.display()
    )]
    NoPermission(PathBuf),
    /// There is no usable library.
    #[error(transparent)]
    Library(LoadError),
}

/// What [`survey`] found.
pub struct Survey {
    /// The GPUs.
    pub gpus: Vec<FoundGpu>,
    /// Why none of them can be used, whatever the library; `None` if one can.
    pub obstacle: Option<Obstacle>,
}

impl Survey {
    /// The library, as [`Library::find`] finds it, if debugging on a GPU can work.
    pub fn library(&self, chosen: Option<&Path>) -> Result<Library, Obstacle> {
        match &self.obstacle {
            Some(obstacle) => Err(obstacle.clone()),
            None => Library::find(chosen).map_err(Obstacle::Library),
        }
    }
}

/// Looks at `sys` and `dev` under `root`, which is `/` for this machine.
pub fn survey(root: &Path) -> Survey {
    let nodes = entries(&root.join("sys/class/kfd/kfd/topology/nodes"));
    let gpus: Vec<FoundGpu> = nodes.iter().filter_map(|node| gpu_at(root, node)).collect();
    let debuggable = gpus.iter().filter(|gpu| gpu.is_debuggable);
    // A container or a batch job may have been given only some of the GPUs.
    let best = debuggable.map(|gpu| obstacle_at(&gpu.render_node)).min_by_key(Option::is_some);
    let obstacle = match (best, &gpus[..]) {
        (Some(of_gpu), _) => obstacle_at(&root.join("dev/kfd")).or(of_gpu),
        (None, []) if has_card(root) => Some(Obstacle::NoDriver),
        (None, []) => Some(Obstacle::NoGpu),
        (None, [first, ..]) => Some(Obstacle::NotDebuggable(first.architecture.clone())),
    };
    Survey { gpus, obstacle }
}

/// The entries of a folder, with numbers in their order.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    paths
}

/// CPUs are nodes too.
fn gpu_at(root: &Path, node: &Path) -> Option<FoundGpu> {
    let properties = fs::read_to_string(node.join("properties")).ok()?;
    let property = |name: &str| -> Option<u32> {
        let mut pairs = properties.lines().filter_map(|line| line.split_once(' '));
        pairs.find(|pair| pair.0 == name)?.1.parse().ok()
    };
    property("simd_count").filter(|&count| count > 0)?;
    let version = property("gfx_target_version");
    Some(FoundGpu {
        architecture: version.map_or("unknown GPU".into(), Family::architecture),
        is_debuggable: property("capability")? & HSA_CAP_TRAP_DEBUG_SUPPORT != 0,
        render_node: root.join(format!("dev/dri/renderD{}", property("drm_render_minor")?)),
    })
}

fn obstacle_at(device: &Path) -> Option<Obstacle> {
    match rustix::fs::access(device, Access::READ_OK | Access::WRITE_OK).err()? {
        Errno::NOENT => Some(Obstacle::NoDeviceFile(device.into())),
        _ => Some(Obstacle::NoPermission(device.into())),
    }
}

/// Whether a PCI device of AMD's is a display controller or an accelerator.
fn has_card(root: &Path) -> bool {
    entries(&root.join("sys/bus/pci/devices")).iter().any(|device| {
        let starts =
            |file, start| fs::read(device.join(file)).is_ok_and(|it| it.starts_with(start));
        starts("vendor", &b"0x1002"[..]) && (starts("class", b"0x03") || starts("class", b"0x12"))
    })
}

//! Refusing a job that cannot fit, before the system kills the process for it.

use sysinfo::{MemoryRefreshKind, System};

use crate::{Error, Result};

/// Asking the system costs about as much as filling this many bytes.
const ALWAYS_FITS: usize = 32 << 20;

/// The bytes that can still be had, container limits included.
pub fn available() -> usize {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::everything());
    let machine = system.available_memory() + system.free_swap();
    // The container's file cache is given up on demand, so only its resident memory counts.
    let container =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    usize::try_from(container.map_or(machine, |left| left.min(machine))).unwrap_or(usize::MAX)
}

/// Fails unless `bytes` more can be had. `purpose` is a noun phrase, such as "the distance matrix".
pub fn require(bytes: usize, purpose: &str) -> Result<()> {
    if bytes <= ALWAYS_FITS {
        return Ok(());
    }
    match available() {
        left if left < bytes => Err(shortage(bytes, purpose, &format!("{} is free", size(left)))),
        _ => Ok(()),
    }
}

pub(super) fn shortage(bytes: usize, purpose: &str, cause: &str) -> Error {
    Error::Memory(format!("{purpose} needs {} of memory, but {cause}", size(bytes)))
}

fn size(bytes: usize) -> String {
    match bytes as f64 {
        bytes if bytes < 1e9 => format!("{:.0} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}

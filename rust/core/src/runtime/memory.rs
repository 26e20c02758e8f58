//! Refusing a job that cannot fit, before the system kills the process for it.
//!
//! A `Vec` that cannot grow aborts the process. So each job first [`require`]s what its vectors will
//! take, and each requirement leaves some room for the small ones that nobody counts.

use std::fmt::Display;
use std::fs::read_to_string;
use std::path::Path;

use memmap2::MmapOptions;
use sysinfo::{MemoryRefreshKind, System};

use crate::{Error, Result};

/// Trying the address space costs a small share of filling this many bytes.
const ALWAYS_MAPS: usize = 1 << 20;
/// And so does asking the system, of this many.
const ALWAYS_FITS: usize = 32 << 20;
const SPARE_ADDRESSES: usize = 32 << 20;

/// The bytes that can still be had, container limits included.
pub fn available() -> usize {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::everything());
    let machine = system.available_memory() + system.free_swap();
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let container = left_in_groups(Path::new("/sys/fs/cgroup"), &groups);
    usize::try_from(container.map_or(machine, |left| left.min(machine))).unwrap_or(usize::MAX)
}

/// The least that is left in this process's control group or any above it: Slurm and systemd put
/// their limits below the root. File caches are given up on demand, so they do not count as used.
fn left_in_groups(mount: &Path, groups: &str) -> Option<u64> {
    let left_along = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (limit, used) = match controllers {
            "" => ("memory.max", "anon "),
            "memory" => ("memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let left = |group: &Path| {
            let read = |file| read_to_string(mount.join(controllers).join(group).join(file)).ok();
            // Version 1 writes "no limit" as a number near 2^63.
            let limit = read(limit)?.trim().parse().ok().filter(|&limit: &u64| limit < 1 << 62)?;
            let used =
                read("memory.stat")?.lines().find_map(|l| l.strip_prefix(used)?.parse().ok());
            Some(limit.saturating_sub(used?))
        };
        Path::new(group).ancestors().filter_map(left).min()
    };
    groups.lines().filter_map(left_along).min()
}

/// Fails unless `bytes` more can be had. `purpose` is a noun phrase, such as "the distance matrix".
pub fn require(bytes: usize, purpose: impl Display) -> Result<()> {
    if bytes > ALWAYS_FITS {
        let left = available();
        if left < bytes {
            return Err(shortage(bytes, purpose, &format!("{} is free", size(left))));
        }
    }
    require_addresses(bytes, purpose)
}

/// Fails unless `bytes` more can be mapped, which a limit such as `ulimit -v` may forbid.
pub(super) fn require_addresses(bytes: usize, purpose: impl Display) -> Result<()> {
    let with_spare = bytes.saturating_add(SPARE_ADDRESSES + bytes / 64);
    if bytes > ALWAYS_MAPS
        && MmapOptions::new().len(with_spare).no_reserve_swap().map_anon().is_err()
    {
        return Err(refusal(bytes, purpose));
    }
    Ok(())
}

pub(super) fn refusal(bytes: usize, purpose: impl Display) -> Error {
    shortage(bytes, purpose, "the limits on this process leave too little")
}

fn shortage(bytes: usize, purpose: impl Display, cause: &str) -> Error {
    Error::Memory(format!("{purpose} needs {} of memory, but {cause}", size(bytes)))
}

fn size(bytes: usize) -> String {
    match bytes as f64 {
        bytes if bytes < 1e9 => format!("{:.0} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{create_dir_all, remove_dir_all, write};

    use super::left_in_groups;

    #[test]
    fn the_tightest_group_above_the_process_counts() {
        let mount = std::env::temp_dir().join(format!("ultralink-groups-{}", std::process::id()));
        for (group, file, limit, stat) in [
            ("job", "memory.max", "1000\n", "anon 300\nfile 600\nanon_thp 9\n"),
            ("job/step", "memory.max", "max\n", "anon 100\n"),
            ("job/small", "memory.max", "150\n", "anon 100\n"),
            ("memory", "memory.limit_in_bytes", "500\n", "total_rss_huge 9\ntotal_rss 40\n"),
            ("memory/free", "memory.limit_in_bytes", "9223372036854771712\n", "total_rss 1\n"),
        ] {
            create_dir_all(mount.join(group)).unwrap();
            write(mount.join(group).join(file), limit).unwrap();
            write(mount.join(group).join("memory.stat"), stat).unwrap();
        }
        let left = |groups| left_in_groups(&mount, groups);
        assert_eq!(left("0::/job/step\n"), Some(700));
        assert_eq!(left("0::/job/small\n"), Some(50));
        assert_eq!(left("5:cpu:/job\n4:memory:/free\n0::/\n"), Some(460));
        // A container may see its group's path on the host, though that group is mounted as the root.
        assert_eq!(left("4:memory:/docker/1f2e\n"), Some(460));
        assert_eq!((left("0::/\n"), left("")), (None, None));
        remove_dir_all(mount).unwrap();
    }
}

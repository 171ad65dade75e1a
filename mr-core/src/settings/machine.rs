//! How much memory this process may have.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// The memory of a machine that does not tell.
const ASSUMED_MEMORY: u64 = 2 << 30;

/// The machine's memory, or the limit of the container, service or batch job that skep runs in.
pub(super) fn memory() -> u64 {
    static MEMORY: LazyLock<u64> = LazyLock::new(|| {
        let installed = sysinfo::System::new().map_or(ASSUMED_MEMORY, |mut system| {
            system.refresh_memory();
            system.total_memory()
        });
        let [groups, mounts] = ["/proc/self/cgroup", "/proc/self/mountinfo"]
            .map(|path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned());
        cgroup_limit(&groups, &mounts).map_or(installed, |limit| limit.min(installed))
    });
    *MEMORY
}

/// The least limit on the process's control group and on those above it.
///
/// `sysinfo` gives none if one of those groups has no memory controller, and does not know `memory.high`, past which
/// the kernel slows a process to a crawl.
fn cgroup_limit(groups: &str, mounts: &str) -> Option<u64> {
    let limit_under = |mount: &str| {
        let (place, kind) = mount.split_once(" - ")?;
        let (controller, files): (_, &[&str]) = match kind.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => ("", &["memory.max", "memory.high"]),
            ["cgroup", _, options] if lists(options, "memory") => ("memory", &["memory.limit_in_bytes"]),
            _ => return None,
        };
        let [_, _, _, mounted_group, folder, ..] = place.split(' ').collect::<Vec<_>>()[..] else { return None };
        let (_, group) = (groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':')))
            .find(|(controllers, _)| lists(controllers, controller))?;
        // A container sees only its own part of the tree.
        let below = Path::new(group).strip_prefix(mounted_group).unwrap_or(Path::new(""));
        let paths =
            below.ancestors().flat_map(|group| files.iter().map(move |file| Path::new(folder).join(group).join(file)));
        paths.filter_map(|path| fs::read_to_string(path).ok()?.trim().parse().ok()).min()
    };
    mounts.lines().filter_map(limit_under).min()
}

fn lists(list: &str, wanted: &str) -> bool {
    list.split(',').any(|item| item == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_on_the_way_to_the_root_holds() {
        let tree = tempfile::tempdir().unwrap();
        let files = [
            ("v2/slice/memory.max", "300"),
            ("v2/slice/job/memory.max", "max"),
            ("v2/slice/tight/memory.high", "200"),
            ("v1/memory.limit_in_bytes", "900"),
            ("v1/job/memory.limit_in_bytes", "400"),
            ("v1/job/step/memory.limit_in_bytes", "9223372036854771712"),
        ];
        for (file, limit) in files {
            let path = tree.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{limit}\n")).unwrap();
        }
        let limit = |groups, mounted_group| {
            let tree = tree.path().display();
            let v1 = format!("2 1 0:2 {mounted_group} {tree}/v1 rw shared:9 - cgroup cgroup rw,memory");
            cgroup_limit(groups, &format!("1 0 0:1 / {tree}/v2 rw - cgroup2 cgroup2 rw\n{v1}\n"))
        };
        assert_eq!(limit("0::/slice/job/without-controller", "/"), Some(300));
        assert_eq!(limit("0::/slice/tight", "/"), Some(200));
        assert_eq!(limit("0::/", "/"), None);
        assert_eq!(limit("5:cpu,cpuacct:/\n4:memory:/job/step\n0::/", "/"), Some(400));
        assert_eq!(limit("4:memory:/docker/1f", "/docker/1f"), Some(900));
    }
}

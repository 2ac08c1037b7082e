//! LVM's volume groups, logical volumes and physical volumes.

use super::collector::Collector;
use super::hardware::NAMES;
use super::snapshot::{Probe, Snapshot};
use crate::value::{Map, Value, map};

/// Only root may ask. The tools print nothing where there are no volumes.
const REPORTS: &str = r#"command -v vgs >/dev/null && [ "$(id -u)" = 0 ] || exit
    part installed true
    for tool in vgs lvs pvs; do part $tool $tool --noheadings --nosuffix --units g --separator ,; done"#;

pub const LVM: Collector = Collector {
    names: NAMES,
    probes: &[Probe::Parts(REPORTS), Probe::Files("/sys/block/*/dm/name")],
    ..Collector::of(|host, facts| {
        if !host.is_macos() {
            facts.insert("lvm", host.part(REPORTS, "installed").map_or("N/A".into(), |_| volumes(host)));
        }
    })
};

fn volumes(host: &Snapshot) -> Value {
    let rows = |tool| {
        let lines = host.part(REPORTS, tool).unwrap_or_default().lines();
        lines.map(|line| line.trim().split(',').collect::<Vec<_>>()).filter(|row| row.len() >= 6)
    };
    let groups = rows("vgs").map(|row| {
        let own = rows("lvs").filter(|volume| volume[1] == row[0]);
        let group = map! {
            "size_g" => row[row.len() - 2], "free_g" => row[row.len() - 1], "num_lvs" => row[2], "num_pvs" => row[1],
            "lvs" => own.map(|volume| (volume[0], map! { "size_g" => volume[3] })).collect::<Map>(),
        };
        (row[0], group)
    });
    let logical = rows("lvs").map(|row| (row[0], map! { "size_g" => row[3], "vg" => row[1] }));
    let physical = rows("pvs").map(|row| {
        let mapped = row[0]
            .strip_prefix("/dev/")
            .and_then(|device| host.line(&format!("/sys/block/{device}/dm/name")));
        let name = mapped.map_or_else(|| row[0].to_owned(), |name| format!("/dev/mapper/{name}"));
        (name, map! { "size_g" => row[4], "free_g" => row[5], "vg" => row[1] })
    });
    map! { "lvs" => logical.collect::<Map>(), "vgs" => groups.collect::<Map>(), "pvs" => physical.collect::<Map>() }.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_on_a_mapped_device_goes_by_that_name() {
        let host = Snapshot::with_files(&[("/sys/block/dm-0/dm/name", "crypt")])
            .with_parts(REPORTS, &[("pvs", "  /dev/dm-0,pve,lvm2,a--,99.00,12.00\n")]);
        assert_eq!(volumes(&host).path(&["pvs", "/dev/mapper/crypt", "free_g"]), Some(&"12.00".into()));
    }
}

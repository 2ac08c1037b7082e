//! Does harm to one lab host, undoes it, and checks what a run left there.

use std::fs;
use std::path::PathBuf;

use rand::RngExt;
use rand::rngs::StdRng;
use rustix::fs::{FallocateFlags, fallocate, statvfs};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::eventually_none;
use super::snapshot::Snapshot;
use crate::lab::hosts::Host;
use crate::lab::wire::{Flow, Singled, Wire};

/// Where a run could leave something behind.
const USED_FOLDERS: [&str; 7] = ["/tmp", "/var/tmp", "/dev/shm", "/root", "/home", "/srv/app", "/etc/apt"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HostFault {
    KillLoop,
    /// The loop, and the helpers in its process group.
    KillLoopGroup,
    Cut,
    Stall,
    Garble,
    FillDisk,
}

pub struct Saboteur<'a> {
    pub host: &'a Host,
    pub root: PathBuf,
    wire: Wire,
    harmed_connections: Vec<Singled>,
    /// The processes that the host runs when nobody is logged in.
    residents: Vec<i32>,
}

#[derive(Debug)]
struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    command: String,
}

impl<'a> Saboteur<'a> {
    pub fn of(host: &'a Host) -> Self {
        let (root, wire) = (host.path("/"), Wire::to(host));
        let mut saboteur = Self { host, root, wire, harmed_connections: Vec::new(), residents: Vec::new() };
        saboteur.residents = saboteur.processes().iter().map(|process| process.pid).collect();
        saboteur
    }

    /// Host variables that lead through the wire. With `impatient`, silence ends a connection in seconds.
    pub fn variables(&self, impatient: bool) -> String {
        let keepalives = if impatient { "-o ServerAliveInterval=1 -o ServerAliveCountMax=3" } else { "" };
        let (port, real_port) = (self.wire.port(), self.host.port());
        format!(
            "ansible_port: {port}\nansible_ssh_extra_args: -o HostKeyAlias=[127.0.0.1]:{real_port} {keepalives}\n"
        )
    }

    /// False if there was nothing to harm at this moment.
    pub fn strike(&mut self, fault: HostFault, random: &mut StdRng) -> bool {
        let flow = match fault {
            HostFault::KillLoop | HostFault::KillLoopGroup => return self.kill_loops(fault),
            HostFault::FillDisk => {
                self.fill_disk([0, 4096, 16 << 10, 64 << 10][random.random_range(0..4)]);
                return true;
            }
            HostFault::Cut => Flow::Cut,
            HostFault::Stall => Flow::Stalled,
            HostFault::Garble => Flow::Garbled,
        };
        self.wire.single_out(flow).map(|connections| self.harmed_connections.push(connections)).is_some()
    }

    /// Waits for the host to fall quiet, and then frees its disk. A stalled connection ends here, as
    /// it would when the host's own keepalives gave up.
    pub fn heal(&mut self) {
        self.harmed_connections.clear();
        eventually_none("stray processes", || {
            let strays =
                self.processes().into_iter().filter(|process| !self.residents.contains(&process.pid));
            strays.map(|process| format!("{process:?}")).collect()
        });
        let _ = fs::remove_file(self.root.join("filler"));
    }

    #[track_caller]
    pub fn assert_nothing_left(&self, secret: &str, rightful_places: &[String]) {
        let snapshot = Snapshot::of(&self.root, &USED_FOLDERS);
        assert_eq!(snapshot.litter(), [""; 0], "temporary files are left");
        let leaks: Vec<_> =
            snapshot.holding(secret).into_iter().filter(|path| !rightful_places.contains(path)).collect();
        assert_eq!(leaks, [""; 0], "a secret is left");
    }

    /// What dpkg has begun and not finished.
    pub fn unfinished_packages(&self) -> Vec<String> {
        let journal = fs::read_dir(self.root.join("var/lib/dpkg/updates")).unwrap().flatten();
        let journal =
            journal.map(|entry| entry.file_name().into_string().unwrap()).filter(|name| name != "tmp.i");
        let status = fs::read_to_string(self.root.join("var/lib/dpkg/status")).unwrap();
        let is_unfinished = |line: &&str| {
            line.starts_with("Status: ")
                && !line.ends_with(" ok installed")
                && !line.ends_with(" ok config-files")
                && !line.ends_with(" ok not-installed")
        };
        journal.chain(status.lines().filter(is_unfinished).map(str::to_owned)).collect()
    }

    fn kill_loops(&self, fault: HostFault) -> bool {
        let processes = self.processes();
        let command_of = |pid| processes.iter().find(|it| it.pid == pid).map_or("", |it| it.command.as_str());
        // Subshells have their parent's command line, and guardians have left the login's group.
        let loops = processes.iter().filter(|process| {
            let is_login = |leader: &Process| {
                leader.pid == process.group && command_of(leader.parent).starts_with("sshd")
            };
            (process.command.contains("python3 -I") && !process.command.starts_with("sshd")
                || process.command == "/bin/sh -s ")
                && command_of(process.parent) != process.command
                && processes.iter().any(is_login)
        });
        let kill = |process: &&Process| match fault {
            HostFault::KillLoop => kill_process(Pid::from_raw(process.pid).unwrap(), Signal::KILL).is_ok(),
            _ => kill_process_group(Pid::from_raw(process.group).unwrap(), Signal::KILL).is_ok(),
        };
        loops.filter(kill).count() > 0
    }

    fn fill_disk(&self, room_left: u64) {
        let disk = statvfs(&self.root).unwrap();
        assert!(disk.f_blocks * disk.f_frsize <= 64 << 20, "only a small disk may be filled");
        let filler = fs::File::options().append(true).create(true).open(self.root.join("filler")).unwrap();
        let fill = || {
            let more = (statvfs(&self.root)?.f_bavail * disk.f_frsize).saturating_sub(room_left);
            if more == 0 {
                return Ok(());
            }
            fallocate(&filler, FallocateFlags::empty(), filler.metadata().unwrap().len(), more)
        };
        // A try fails if the host writes meanwhile, but has filled the disk for a moment even so.
        assert!((0..100).any(|_| fill().is_ok()), "the disk does not stay full");
    }

    /// The host's living processes, under their ids on this machine.
    fn processes(&self) -> Vec<Process> {
        let init = self.root.parent().unwrap();
        let namespace = fs::read_link(init.join("ns/pid")).unwrap();
        let describe = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            (fs::read_link(entry.path().join("ns/pid")).ok()? == namespace).then_some(())?;
            let status = fs::read_to_string(entry.path().join("stat")).ok()?;
            let fields: Vec<_> = status.rsplit_once(") ")?.1.split(' ').collect();
            let command =
                String::from_utf8_lossy(&fs::read(entry.path().join("cmdline")).ok()?).replace('\0', " ");
            let (parent, group) = (fields[1].parse().ok()?, fields[2].parse().ok()?);
            (fields[0] != "Z").then_some(Process { pid, parent, group, command })
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
    }
}

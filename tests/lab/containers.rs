//! A real podman container and a real chroot, each on a throw-away layer over the lab's Debian root.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::{run, tools};

pub struct Podman {
    folder: tempfile::TempDir,
}

impl Podman {
    /// A podman with a store of its own, and no container yet.
    pub fn new() -> Self {
        Self { folder: tempfile::Builder::new().prefix("rplay-podman-").tempdir().unwrap() }
    }

    /// The flags that come before any command.
    pub fn flags(&self) -> Vec<String> {
        let folder = self.folder.path().display();
        let flags = format!(
            "--root={folder}/store --runroot={folder}/run --tmpdir={folder}/tmp --storage-driver=vfs --runtime=runc \
             --cgroup-manager=cgroupfs --events-backend=none"
        );
        flags.split(' ').map(str::to_owned).collect()
    }

    /// What follows `podman` and the flags to start a container. It ends by itself, should the test be killed.
    pub fn starting(name: &str, network: &str) -> Vec<String> {
        let root = tools().join("debian").canonicalize().unwrap();
        let words = format!(
            "run --detach --name={name} --hostname={name} --network={network} --stop-timeout=0 \
             --ulimit=nofile=1024:1024 --ulimit=nproc=1024:1024 --workdir=/root --rootfs"
        );
        let rest = [format!("{}:O", root.display()), "sleep".to_owned(), "1200".to_owned()];
        words.split(' ').map(str::to_owned).chain(rest).collect()
    }

    /// Returns the container's root, as it is seen from here.
    pub fn start(&self, name: &str, network: &str) -> PathBuf {
        run(self.command().args(Self::starting(name, network))).succeeds();
        let pid = run(self.command().args(["inspect", "--format={{.State.Pid}}", name])).succeeds().stdout;
        format!("/proc/{}/root", pid.trim()).into()
    }

    pub fn command(&self) -> Command {
        let mut podman = Command::new("podman");
        podman.args(self.flags());
        podman
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        run(self.command().args(["rm", "--all", "--force"]));
    }
}

/// Its mounts belong to a process that ends with this one.
pub struct Chroot {
    holder: Child,
    folder: tempfile::TempDir,
}

impl Chroot {
    /// Without `has_proc`, it is as debootstrap leaves it.
    pub fn new(has_proc: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let script = r#"mount -t tmpfs tmpfs "$1"; cd "$1"; mkdir upper work root
            mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" root
            if $3; then mount -t proc proc root/proc; mount --rbind /dev root/dev; fi
            echo; read -r _"#;
        let mut holder = Command::new("unshare");
        holder.args(["--mount", "sh", "-ec", script, "sh"]).arg(folder.path());
        holder.arg(tools().join("debian").canonicalize().unwrap()).arg(has_proc.to_string());
        let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(holder.stdout.take().unwrap()).read_line(&mut String::new()).unwrap(), 1);
        Self { holder, folder }
    }

    pub fn root(&self) -> PathBuf {
        format!("/proc/{}/root{}/root", self.holder.id(), self.folder.path().display()).into()
    }
}

impl Drop for Chroot {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        self.holder.wait().unwrap();
    }
}

//! A real etcd snapshot, because talosctl opens the ones that it is sent.

use std::net::IpAddr;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::wait_until;
use crate::support::{run, tool};

/// The snapshot of an empty database. The first caller runs etcd at `address` to make it.
pub fn take(address: IpAddr) -> &'static [u8] {
    static SNAPSHOT: OnceLock<Vec<u8>> = OnceLock::new();
    SNAPSHOT.get_or_init(|| {
        let folder = tempfile::tempdir().unwrap();
        let [client, peer] = [12379, 12380].map(|port| format!("http://{address}:{port}"));
        let mut etcd = Command::new(tool("etcd"))
            .current_dir(&folder)
            .args(["--listen-client-urls", &client, "--advertise-client-urls", &client])
            .args(["--listen-peer-urls", &peer, "--heartbeat-interval", "20", "--election-timeout", "100"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut save = Command::new(tool("etcdctl"));
        save.current_dir(&folder).args(["--endpoints", &client, "--command-timeout", "20s"]);
        save.args(["snapshot", "save", "snapshot.db"]);
        let saved = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wait_until("etcd listens", || std::net::TcpStream::connect((address, 12379)).is_ok());
            run(&mut save).succeeds();
        }));
        etcd.kill().and_then(|()| etcd.wait()).unwrap();
        saved.unwrap();
        std::fs::read(folder.path().join("snapshot.db")).unwrap()
    })
}

//! What the simulated etcd clusters hold. Their snapshots are real, because talosctl and etcd open them.

use std::net::IpAddr;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock, Weak};

use sha2::{Digest, Sha256};

use super::machine::Machine;
use super::wait_until;
use super::world::Shared;
use crate::lab::kubernetes::Cluster;
use crate::support::{run, tool};

#[derive(Default)]
pub struct Data {
    /// The snapshot that the newest cluster was started from.
    pub origin: Option<Vec<u8>>,
    /// The real Kubernetes, and the cluster whose data its etcd holds.
    pub real: Option<(usize, Weak<Cluster>)>,
}

impl Data {
    pub fn real_of(&self, machine: &Machine) -> Option<&Weak<Cluster>> {
        let (held, real) = self.real.as_ref()?;
        (machine.etcd_data?.0 == *held).then_some(real)
    }
}

pub fn is_whole(snapshot: &[u8]) -> bool {
    snapshot.split_last_chunk::<32>().is_some_and(|(pages, checksum)| Sha256::digest(pages)[..] == *checksum)
}

/// Of the machine's etcd.
pub fn take(shared: &Shared, index: usize) -> Vec<u8> {
    let (address, real): (_, Option<Arc<Cluster>>) = {
        let world = shared.lock();
        let machine = &world.machines[index];
        (machine.address(), world.data.real_of(machine).and_then(Weak::upgrade))
    };
    real.map_or_else(|| of_nothing(address).to_vec(), |real| real.snapshot())
}

/// The snapshot of an empty database. The first caller runs etcd at `address` to make it.
fn of_nothing(address: IpAddr) -> &'static [u8] {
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

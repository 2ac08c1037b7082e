//! A real Kubernetes control plane on loopback: etcd, the API server, the controllers and the
//! scheduler. Only the kubelet is pretended.

mod announcer;
mod api;
mod argocd;
mod issuer;
mod keys;
mod kubelet;
mod process;
mod stranger;

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;

use crate::support::{run, tool};
use api::Api;
pub use argocd::{ArgoCd, GitServer};
pub use keys::{KeyPair, Keys};
use process::{Folder, Process};
pub use stranger::Stranger;

const START_DEADLINE: Duration = Duration::from_secs(300);
const ETCD_MEMBER: &str = "--name=lab --data-dir=etcd --initial-advertise-peer-urls=unix://peer.socket:0 \
    --initial-cluster=lab=unix://peer.socket:0";
const CONTROLLERS: &str = "clusterrole-aggregation,daemonset,deployment,disruption,garbagecollector,job,\
    namespace,nodelifecycle,persistentvolume-binder,pv-protection,pvc-protection,replicaset,\
    root-ca-cert-publisher,serviceaccount,statefulset";

pub struct Options {
    pub address: IpAddr,
    /// A free port is chosen if this is `None`.
    pub port: Option<u16>,
    pub keys: Keys,
    /// More names and addresses for the API server's certificate.
    pub extra_names: Vec<String>,
    /// Addresses that always forward to the API server.
    pub other_addresses: Vec<SocketAddr>,
    /// An address that forwards to the API server only while Cilium would announce it.
    pub cilium_vip: Option<SocketAddr>,
}

impl Default for Options {
    fn default() -> Self {
        // On an address of its own, no other test can take the port while the server restarts.
        let address = Ipv4Addr::new(127, 77, rand::random(), rand::random_range(1..255));
        Self {
            address: address.into(),
            port: None,
            keys: Keys::generate(),
            extra_names: Vec::new(),
            other_addresses: Vec::new(),
            cilium_vip: None,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pub name: String,
    pub address: IpAddr,
    pub control_plane: bool,
    pub kubelet_version: String,
    pub os_image: String,
    pub boot_id: String,
    pub is_ready: bool,
}

impl Node {
    pub fn worker(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            address: Ipv4Addr::LOCALHOST.into(),
            control_plane: false,
            kubelet_version: "v1.34.3".to_owned(),
            os_image: "pretend".to_owned(),
            boot_id: String::new(),
            is_ready: true,
        }
    }
}

/// Its processes and files go when it is dropped, and when this process ends for any reason.
pub struct Cluster {
    address: SocketAddr,
    kubeconfig: PathBuf,
    api: Api,
    runtime: Option<Runtime>,
    api_server: Mutex<Option<Process>>,
    other_processes: Mutex<Vec<Process>>,
    folder: Folder,
}

impl Cluster {
    pub fn start(options: Options) -> Self {
        let others = options.other_addresses.iter().chain(&options.cilium_vip);
        let addresses: Vec<IpAddr> = others.map(SocketAddr::ip).chain([options.address]).collect();
        assert!(addresses.iter().all(IpAddr::is_loopback), "the lab listens on loopback only");
        let address = TcpListener::bind((options.address, options.port.unwrap_or(0)))
            .and_then(|probe| probe.local_addr())
            .unwrap_or_else(|error| panic!("cannot listen on {}: {error}", options.address));

        let folder = Folder::new();
        let mut names: Vec<String> = addresses.iter().map(IpAddr::to_string).collect();
        names.extend(options.extra_names);
        options.keys.write(folder.path(), names);
        let token = hex::encode(rand::random::<[u8; 16]>());
        fs::write(folder.path().join("tokens.csv"), format!("{token},admin,admin,system:masters\n")).unwrap();
        let server = format!("https://{address}");
        let kubeconfig = folder.path().join("kubeconfig");
        write_kubeconfig(&kubeconfig, &server, &options.keys.ca.certificate, &token);

        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let cluster = Self {
            address,
            kubeconfig,
            api: Api::new(server, &options.keys.ca.certificate, token),
            runtime: Some(runtime.unwrap()),
            api_server: Mutex::new(None),
            other_processes: Mutex::new(vec![start_etcd(folder.path())]),
            folder,
        };
        cluster.restart_api_server();
        cluster.start_controllers();
        cluster.runtime().spawn(kubelet::run(cluster.api.clone()));
        cluster.runtime().spawn(issuer::run(cluster.api.clone()));
        for from in options.other_addresses.into_iter().filter(|from| *from != address) {
            let listener =
                TcpListener::bind(from).unwrap_or_else(|error| panic!("cannot listen on {from}: {error}"));
            cluster.runtime().spawn(forward(listener, address));
        }
        if let Some(vip) = options.cilium_vip {
            cluster.runtime().spawn(announcer::run(cluster.api.clone(), vip, address));
        }
        cluster
    }

    /// The API server's URL.
    pub fn server(&self) -> String {
        format!("https://{}", self.address)
    }

    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Adds the node, or brings its details up to date.
    pub fn register_node(&self, node: &Node) {
        assert!(node.address.is_loopback(), "the API server dials node addresses");
        let mut labels = json!({"kubernetes.io/hostname": node.name, "kubernetes.io/os": "linux"});
        if node.control_plane {
            labels["node-role.kubernetes.io/control-plane"] = json!("");
        }
        let path = format!("/api/v1/nodes/{}", node.name);
        let metadata = json!({"name": node.name, "labels": labels});
        self.apply(&path, json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata}));
        let room = json!({"cpu": "64", "memory": "256Gi", "pods": "500"});
        let status = json!({
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": node.address}, {"type": "Hostname", "address": node.name}],
            "nodeInfo": {"kubeletVersion": node.kubelet_version, "osImage": node.os_image, "bootID": node.boot_id},
            "conditions": [ready_condition(node.is_ready)],
        });
        self.patch(&format!("{path}/status"), json!({"status": status}));
    }

    pub fn set_node_ready(&self, name: &str, ready: bool) {
        let condition = ready_condition(ready);
        self.patch(&format!("/api/v1/nodes/{name}/status"), json!({"status": {"conditions": [condition]}}));
    }

    /// The answer at an API path, or `None` if there is no such object.
    pub fn get(&self, path: &str) -> Option<Json> {
        let (api, owned) = (self.api.clone(), path.to_owned());
        self.block_on(async move { api.get(&owned).await }).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Server-side apply.
    pub fn apply(&self, path: &str, object: Json) {
        let (api, owned) = (self.api.clone(), path.to_owned());
        self.between_restarts(async move { api.apply(&owned, &object).await })
            .unwrap_or_else(|error| panic!("{path}: {error}"));
    }

    /// A JSON merge patch.
    pub fn patch(&self, path: &str, patch: Json) {
        let (api, owned) = (self.api.clone(), path.to_owned());
        self.between_restarts(async move { api.patch(&owned, &patch).await })
            .unwrap_or_else(|error| panic!("{path}: {error}"));
    }

    pub fn delete(&self, path: &str) {
        let (api, owned) = (self.api.clone(), path.to_owned());
        self.block_on(async move { api.delete(&owned, &json!({})).await })
            .unwrap_or_else(|error| panic!("{path}: {error}"));
    }

    /// The pretend kubelets write at any moment, and a real one would outlast a restart.
    fn between_restarts<T: Send + 'static>(&self, request: impl Future<Output = T> + Send + 'static) -> T {
        let _running = self.api_server.lock().unwrap();
        self.block_on(request)
    }

    /// Kills the API server, if one runs, as a power cut would, and returns when the new one is ready.
    pub fn restart_api_server(&self) {
        let mut running = self.api_server.lock().unwrap();
        running.take();
        let (address, folder) = (self.address, self.folder.path());
        // No endpoint reconciler, and webhooks routed by endpoint (pods have no address): so the
        // server never dials a cluster address. New nodes get no taint, because the controller tries
        // only once to lift it, and a restart can make it miss.
        let flags = format!(
            "--etcd-servers=unix://etcd.socket:0 --bind-address={ip} --secure-port={port} \
             --advertise-address={ip} --endpoint-reconciler-type=none --enable-aggregator-routing \
             --kubelet-preferred-address-types=InternalIP --service-cluster-ip-range=10.96.0.0/12 \
             --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt \
             --requestheader-client-ca-file=aggregator-ca.crt --requestheader-allowed-names=front-proxy-client \
             --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group \
             --proxy-client-cert-file=front-proxy.crt --proxy-client-key-file=front-proxy.key \
             --token-auth-file=tokens.csv --authorization-mode=Node,RBAC --anonymous-auth=false \
             --allow-privileged --enable-priority-and-fairness=false --profiling=false \
             --disable-admission-plugins=TaintNodesByCondition \
             --service-account-issuer=https://{address} --service-account-key-file=service-account.pub \
             --service-account-signing-key-file=service-account.key",
            ip = address.ip(),
            port = address.port(),
        );
        let start = || Process::start("kube-apiserver", &flags, folder);
        let mut process = start();
        // On a busy machine it can miss its own deadline and exit. A kubelet would start it again.
        if self.poll_path(&mut process, "/readyz").is_err() && !process.is_running() {
            process = start();
        }
        self.await_path(&mut process, "/readyz");
        self.await_path(&mut process, "/api/v1/namespaces/default");
        *running = Some(process);
    }

    pub fn snapshot(&self) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("snapshot");
        self.etcdctl(&format!(
            "--endpoints=unix://etcd.socket:0 --command-timeout=60s snapshot save {}",
            file.display()
        ));
        fs::read(file).unwrap()
    }

    /// Stops everything, deletes etcd's data, and starts again from `snapshot` or from nothing.
    pub fn replace_etcd(&self, snapshot: Option<&[u8]>) {
        let folder = self.folder.path();
        self.api_server.lock().unwrap().take();
        self.other_processes.lock().unwrap().clear();
        fs::remove_dir_all(folder.join("etcd")).unwrap();
        for socket in ["etcd.socket:0", "peer.socket:0"] {
            fs::remove_file(folder.join(socket)).unwrap();
        }
        if let Some(snapshot) = snapshot {
            fs::write(folder.join("snapshot"), snapshot).unwrap();
            self.etcdctl(&format!("snapshot restore snapshot {ETCD_MEMBER}"));
        }
        self.other_processes.lock().unwrap().push(start_etcd(folder));
        self.restart_api_server();
        self.start_controllers();
    }

    fn etcdctl(&self, arguments: &str) {
        let mut command = std::process::Command::new(tool("etcdctl"));
        run(command.current_dir(self.folder.path()).args(arguments.split_whitespace())).succeeds();
    }

    fn start_controllers(&self) {
        let common = "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false";
        // Pretend nodes send no heartbeat, hence the long grace period.
        let flags = format!(
            "{common} --controllers={CONTROLLERS} --root-ca-file=ca.crt --flex-volume-plugin-dir=flex \
             --node-monitor-period=1s --node-monitor-grace-period=1000h --pvclaimbinder-sync-period=2s \
             --kube-api-qps=200 --kube-api-burst=400"
        );
        let mut controllers = Process::start("kube-controller-manager", &flags, self.folder.path());
        let scheduler = Process::start("kube-scheduler", common, self.folder.path());
        self.await_path(&mut controllers, "/api/v1/namespaces/default/serviceaccounts/default");
        self.other_processes.lock().unwrap().extend([controllers, scheduler]);
    }

    fn await_path(&self, process: &mut Process, path: &'static str) {
        self.poll_path(process, path).unwrap_or_else(|reason| panic!("{reason}"));
    }

    fn poll_path(&self, process: &mut Process, path: &'static str) -> Result<(), String> {
        let started = Instant::now();
        loop {
            let api = self.api.clone();
            let answer = self.block_on(async move { api.get(path).await });
            if matches!(answer, Ok(Some(_))) {
                return Ok(());
            }
            if !process.is_running() || started.elapsed() > START_DEADLINE {
                return Err(format!("{path} did not appear: {answer:?}\n{}", process.last_words()));
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().unwrap()
    }

    /// Unlike `Runtime::block_on`, this may be called from another runtime's thread.
    fn block_on<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        let (sender, receiver) = std::sync::mpsc::channel();
        self.runtime().spawn(async move { sender.send(work.await) });
        receiver.recv().unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn ready_condition(ready: bool) -> Json {
    let (status, reason) = if ready { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
    let now = kubelet::now();
    json!({"type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now})
}

/// etcd reads `unix://NAME:0` as a socket in its working folder, which needs no free port.
fn start_etcd(folder: &Path) -> Process {
    let flags = format!(
        "{ETCD_MEMBER} --unsafe-no-fsync --log-level=error --listen-peer-urls=unix://peer.socket:0 \
         --listen-client-urls=unix://etcd.socket:0 --advertise-client-urls=unix://etcd.socket:0"
    );
    Process::start("etcd", &flags, folder)
}

fn write_kubeconfig(path: &Path, server: &str, ca: &str, token: &str) {
    let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(ca)});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "admin@lab",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "admin@lab", "context": {"cluster": "lab", "user": "admin"}}],
    });
    fs::write(path, config.to_string()).unwrap();
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
}

/// Its connections end with it.
pub async fn forward(listener: TcpListener, to: SocketAddr) {
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    let mut connections = tokio::task::JoinSet::new();
    while let Ok((mut client, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        connections.spawn(async move {
            let mut server = tokio::net::TcpStream::connect(to).await?;
            client.set_nodelay(true).and(server.set_nodelay(true))?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await
        });
    }
}

//! A chart repository on loopback, over HTTP and OCI. It serves the stand-in charts in the folders
//! beside this file, at the versions that the shipped site asks for, and `demo` at two versions.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::support::{Project, repository};

/// The login for `/private`, which serves the same charts.
pub const USER: &str = "reader";
pub const PASSWORD: &str = "chart-repository-password";
/// Every secret that `configure` writes starts with this, so that a test can look for leaks.
pub const SECRET_PREFIX: &str = "lab-secret-";
pub const KUBE_VIP: &str = "127.88.0.9";
/// Nothing dials this. The stand-in for Argo CD reads a folder in its place.
pub const GIT_URL: &str = "https://git.lab.test/site.git";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub struct ChartRepository {
    address: SocketAddr,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    requests: AtomicUsize,
    stopped: AtomicBool,
}

impl ChartRepository {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(State { files: publish(), ..State::default() });
        let repository = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.stopped.load(Ordering::SeqCst))
            {
                let state = state.clone();
                std::thread::spawn(move || answer(stream, &state));
            }
        });
        repository
    }

    /// The value for `noble_chart_mirror`, or for `chart_repo_url`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Gives a copy of the site what its platform phase needs in the lab. The optional components
    /// have their settings and secrets, and stay switched off.
    pub fn configure(&self, project: &Project) {
        let variables = json!({
            "noble_chart_mirror": self.url(),
            "noble_argocd_repo_url": GIT_URL,
            "noble_metallb_addresses": ["127.88.0.100-127.88.0.120"],
            "noble_kube_vip_address": KUBE_VIP,
            "noble_acme_email": "operator@lab.test",
            "noble_velero_s3_url": "https://s3.lab.test",
            "noble_velero_s3_bucket": "backups",
        });
        project
            .write("inventory/host_vars/localhost/platform.yml", serde_yaml::to_string(&variables).unwrap());
        let secrets = [
            "CLOUDFLARE_DNS_API_TOKEN",
            "ARGOCD_REPO_PASSWORD",
            "PANGOLIN_ENDPOINT",
            "NEWT_ID",
            "NEWT_SECRET",
            "AUTHENTIK_SECRET_KEY",
            "AUTHENTIK_POSTGRES_PASSWORD",
            "AUTHENTIK_BOOTSTRAP_PASSWORD",
            "VELERO_AWS_ACCESS_KEY_ID",
            "VELERO_AWS_SECRET_ACCESS_KEY",
        ];
        let lines = secrets.map(|name| format!("{name}={SECRET_PREFIX}{}\n", name.to_lowercase()));
        project.write(".env", lines.concat());
    }

    /// What goes before a chart's name. It needs `plain_http`.
    pub fn oci_url(&self) -> String {
        format!("oci://{}/charts", self.address)
    }

    pub fn requests(&self) -> usize {
        self.state.requests.load(Ordering::SeqCst)
    }
}

impl Drop for ChartRepository {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        TcpStream::connect(self.address).ok();
    }
}

/// A stand-in chart's files, by their paths inside the chart.
pub fn chart_files(name: &str, version: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let charts = repository().join("tests/lab/charts");
    let mut files = vec![
        ("Chart.yaml".into(), metadata(name, version).to_string().into_bytes()),
        ("templates/_shared.tpl".into(), fs::read(charts.join("_shared.tpl")).unwrap()),
    ];
    let mut pending = vec![charts.join(name)];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(entries(&path));
        } else {
            let content = fs::read(&path).unwrap_or_else(|_| panic!("the lab has no stand-in for {name}"));
            files.push((path.strip_prefix(charts.join(name)).unwrap().to_owned(), content));
        }
    }
    files
}

fn metadata(name: &str, version: &str) -> Json {
    json!({"apiVersion": "v2", "name": name, "version": version, "appVersion": "stand-in"})
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn wanted_versions() -> Vec<(String, String)> {
    let mut wanted = vec![("demo".to_owned(), "1.1.0".to_owned()), ("demo".to_owned(), "1.0.0".to_owned())];
    for leaf in entries(&repository().join("clusters/noble/bootstrap/argocd/app-of-apps")) {
        let leaf: Json = serde_yaml::from_slice(&fs::read(leaf).unwrap()).unwrap_or_default();
        let source = &leaf["spec"]["sources"][0];
        if let (Some(chart), Some(version)) = (source["chart"].as_str(), source["targetRevision"].as_str()) {
            wanted.push((chart.to_owned(), version.to_owned()));
        }
    }
    wanted.extend(flux_versions());
    wanted.sort_by(|first, second| second.cmp(first));
    wanted.dedup();
    wanted
}

/// The charts of the Flux example, and those that its role takes CRDs from.
fn flux_versions() -> Vec<(String, String)> {
    let chart = |url: &Json, version: &Json| {
        Some((url.as_str()?.rsplit('/').next()?.to_owned(), version.as_str()?.to_owned()))
    };
    let read = |path: PathBuf| serde_yaml::from_slice::<Json>(&fs::read(path).ok()?).ok();
    let defaults = read(repository().join("roles/flux_bootstrap/defaults/main.yml")).unwrap();
    let crds =
        defaults["flux_crd_charts"].as_array().unwrap().iter().map(|it| chart(&it["chart"], &it["version"]));
    let apps =
        entries(&repository().join("examples/flux/kubernetes/apps")).flat_map(|folder| entries(&folder));
    let sources = apps.filter_map(|app| read(app.join("app/ocirepository.yaml")));
    sources.map(|it| chart(&it["spec"]["url"], &it["spec"]["ref"]["tag"])).chain(crds).flatten().collect()
}

fn publish() -> HashMap<String, Vec<u8>> {
    let mut files = HashMap::from([("/v2/".to_owned(), Vec::new())]);
    let mut index: HashMap<String, Vec<Json>> = HashMap::new();
    for (name, version) in wanted_versions() {
        let archive = pack(&name, &version);
        let mut entry = metadata(&name, &version);
        let mut blob = |kind: &str, content: Vec<u8>| {
            let descriptor = json!({"mediaType": kind, "digest": digest(&content), "size": content.len()});
            files.insert(format!("/v2/charts/{name}/blobs/{}", digest(&content)), content);
            descriptor
        };
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": blob("application/vnd.cncf.helm.config.v1+json", entry.to_string().into_bytes()),
            "layers": [blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive.clone())],
        });
        let manifest = manifest.to_string().into_bytes();
        for reference in [&version, &digest(&manifest)] {
            files.insert(format!("/v2/charts/{name}/manifests/{reference}"), manifest.clone());
        }
        files.insert(format!("/{name}-{version}.tgz"), archive);
        entry["urls"] = json!([format!("{name}-{version}.tgz")]);
        index.entry(name).or_default().push(entry);
    }
    for (name, entries) in &index {
        let tags: Json = entries.iter().map(|entry| entry["version"].clone()).collect();
        files.insert(format!("/v2/charts/{name}/tags/list"), json!({"tags": tags}).to_string().into_bytes());
    }
    files.insert(
        "/index.yaml".to_owned(),
        json!({"apiVersion": "v1", "entries": index}).to_string().into_bytes(),
    );
    files
}

fn pack(name: &str, version: &str) -> Vec<u8> {
    let mut archive =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, content) in chart_files(name, version) {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, Path::new(name).join(path), content.as_slice()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn digest(content: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(content)))
}

fn answer(mut stream: TcpStream, state: &State) -> Option<()> {
    let head: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let path = head.first()?.split([' ', '?']).nth(1)?;
    state.requests.fetch_add(1, Ordering::SeqCst);
    let login = BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"));
    let (status, body) = match state.files.get(path.trim_start_matches("/private")) {
        _ if path.starts_with("/private") && !head.iter().any(|line| line.ends_with(&login)) => {
            ("401 Unauthorized", &[][..])
        }
        Some(content) => ("200 OK", content.as_slice()),
        None => ("404 Not Found", &[][..]),
    };
    let kind = if path.contains("/manifests/") { MANIFEST } else { "application/octet-stream" };
    let (length, digest) = (body.len(), digest(body));
    let mut reply = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\
         Docker-Content-Digest: {digest}\r\nConnection: close\r\n\r\n"
    )
    .into_bytes();
    if !head[0].starts_with("HEAD") {
        reply.extend(body);
    }
    stream.write_all(&reply).ok()
}

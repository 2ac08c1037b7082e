//! The way to the cluster and to the charts: proxies, a pod's own account, and faults that pass.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::{Bench, Helm, releases};
use crate::support::{RPLAY, run};

/// Leads every connection to one address on loopback.
struct Relay {
    address: String,
    /// The heads of the `CONNECT` requests.
    heads: Arc<Mutex<String>>,
    /// How many of the next connections it drops.
    faults: Arc<AtomicUsize>,
}

impl Relay {
    fn start(url: &str, is_proxy: bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, heads: Arc::default(), faults: Arc::default() };
        let (to, heads, faults) =
            (url.split_once("//").unwrap().1.to_owned(), relay.heads.clone(), relay.faults.clone());
        std::thread::spawn(move || {
            for mut near in listener.incoming().flatten() {
                if faults.load(Ordering::SeqCst) > 0 {
                    faults.fetch_sub(1, Ordering::SeqCst);
                    continue;
                }
                if is_proxy {
                    let head =
                        BufReader::new(&near).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
                    heads.lock().unwrap().extend(head.map(|line| line + "\n"));
                    near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok();
                }
                let far = TcpStream::connect(&to).unwrap();
                for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)]
                {
                    std::thread::spawn(move || {
                        std::io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write))
                    });
                }
            }
        });
        relay
    }

    fn take_heads(&self) -> String {
        std::mem::take(&mut self.heads.lock().unwrap())
    }
}

fn kubeconfig(bench: &Bench) -> Json {
    std::fs::read_to_string(bench.cluster.kubeconfig()).unwrap().parse().unwrap()
}

/// Writes the kubeconfig `elsewhere`, whose server has the lab's certificate.
fn write_kubeconfig(bench: &Bench, server: &str, proxy: Option<&str>) {
    let (mut config, real) = (kubeconfig(bench), url::Url::parse(&bench.cluster.server()).unwrap());
    let cluster = &mut config["clusters"][0]["cluster"];
    (cluster["server"], cluster["proxy-url"]) = (json!(server), json!(proxy));
    cluster["tls-server-name"] = json!(real.host_str());
    bench.project.write("elsewhere", config.to_string());
}

#[test]
fn rplay_and_helm_go_through_a_proxy() {
    let bench = Bench::new("proxy", Helm::V4);
    let proxy = Relay::start(&bench.cluster.server(), true);
    let url = format!("http://me:proxy%40password@{}", proxy.address);
    let task = |name: &str| releases::task(json!([{"name": name, "wait": false}]), "kubeconfig: elsewhere");
    let assert_both_came = || {
        let heads = proxy.take_heads();
        let logins = heads.matches(&BASE64_STANDARD.encode("me:proxy@password")).count();
        assert_eq!(logins, heads.matches("CONNECT cluster.invalid:6443").count(), "{heads}");
        assert!((1..logins).contains(&heads.matches("Go-http-client").count()), "{heads}");
    };

    // Only the proxy knows this name.
    write_kubeconfig(&bench, "https://cluster.invalid:6443", Some(&url));
    run(bench.playing(&task("a"), &["-vvv"]).env("NO_PROXY", "*")).succeeds().never_prints("password");
    assert_both_came();
    write_kubeconfig(&bench, "https://cluster.invalid:6443", None);
    run(bench.playing(&task("b"), &[]).env("HTTPS_PROXY", &url).env("NO_PROXY", "<local>,*.lan,")).succeeds();
    assert_both_came();
    assert_eq!([bench.revisions("a"), bench.revisions("b")], [["deployed"], ["deployed"]]);

    write_kubeconfig(&bench, &bench.cluster.server(), None);
    run(bench.playing(&task("b"), &[]).env("HTTPS_PROXY", &url)).succeeds();
    assert_eq!(proxy.take_heads(), "");
}

#[test]
fn in_a_pod_its_service_account_is_used() {
    let bench = Bench::new("in-cluster", Helm::V3);
    let config = kubeconfig(&bench);
    let authority = config["clusters"][0]["cluster"]["certificate-authority-data"].as_str().unwrap();
    bench
        .project
        .write("secrets/kubernetes.io/serviceaccount/ca.crt", BASE64_STANDARD.decode(authority).unwrap());
    bench.project.write(
        "secrets/kubernetes.io/serviceaccount/token",
        config["users"][0]["user"]["token"].as_str().unwrap(),
    );
    bench.playing(&releases::task(json!([{"name": "a", "wait": false}]), ""), &[]);
    let server = url::Url::parse(&bench.cluster.server()).unwrap();
    let script = r#"mount -t tmpfs pod /var/run && cp -R secrets /var/run && exec "$0" play.yml"#;
    run(bench
        .project
        .command("unshare")
        .args(["--mount", "sh", "-c", script, RPLAY])
        .env("KUBERNETES_SERVICE_HOST", server.host_str().unwrap())
        .env("KUBERNETES_SERVICE_PORT", server.port().unwrap().to_string()))
    .succeeds();
    assert_eq!(bench.revisions("a"), ["deployed"]);
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_are_not() {
    let bench = Bench::new("passing", Helm::V4);
    let (api, charts) =
        (Relay::start(&bench.cluster.server(), false), Relay::start(&bench.charts.url(), false));
    write_kubeconfig(&bench, &format!("https://{}", api.address), None);
    api.faults.store(3, Ordering::SeqCst);
    charts.faults.store(1, Ordering::SeqCst);
    // Loopback always has a route, so this fault is Helm's words for it.
    let script = format!(
        r#"#!/bin/sh
if [ "$1" = upgrade ] && mkdir '{once}' 2>/dev/null; then
    echo 'Error: cluster unreachable: Get "https://{api}/version": dial tcp {api}: connect: no route to host' >&2
    exit 1
fi
exec '{helm}' "$@"
"#,
        once = bench.project.path("once").display(),
        api = api.address,
        helm = Helm::V4.program().display(),
    );
    bench.project.write_executable("flaky-helm", &script);
    let task = releases::task(
        json!([{"name": "a", "wait": false}]),
        "kubeconfig: elsewhere, binary_path: ./flaky-helm",
    );
    bench
        .play(&task.replace("{{ charts }}", &format!("http://{}", charts.address)), &[])
        .succeeds()
        .prints("a: trying again after: cannot reach the Kubernetes API")
        .prints("index.yaml")
        .prints("no route to host");
    assert_eq!(bench.revisions("a"), ["deployed"]);

    let task = releases::task(json!([{"name": "b"}]), "");
    for wrong in [task.replace("\"demo\"", "\"dmeo\""), task.replace("{{ charts }}", "{{ charts }}/nowhere")]
    {
        bench.play(&wrong, &[]).exits(2).never_prints("trying again");
    }
}

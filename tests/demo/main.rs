//! The program behind `scripts/demo`.
#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]
#![allow(dead_code, unused_imports, reason = "the demo uses only part of the lab")]

#[path = "../lab/mod.rs"]
mod lab;
#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, ExitCode};

use lab::site::Site;
use support::{RPLAY, tools};
use tokio::signal::unix::{SignalKind, signal};

const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let keeps = match std::env::args().nth(1).as_deref() {
        None => false,
        Some("--keep") => true,
        Some(_) => {
            eprintln!("usage: scripts/demo [--keep]");
            return ExitCode::from(2);
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    // From here on a signal is only noted, so that the lab is always taken down.
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let [mut interrupt, mut terminate, mut hangup] =
        runtime.block_on(async { kinds.map(|kind| signal(kind).unwrap()) });

    let is_root = rustix::process::geteuid().is_root();
    heading("Starting the lab");
    if !is_root {
        println!(
            "Not running as root, so the lab leaves out its SSH hosts and the Proxmox phase has nothing to do."
        );
    }
    let site = Site::start(if is_root { 3 } else { 0 });
    let code = runtime.block_on(async {
        tokio::select! {
            biased;
            _ = interrupt.recv() => INTERRUPTED,
            _ = terminate.recv() => INTERRUPTED,
            _ = hangup.recv() => INTERRUPTED,
            succeeded = show(&site, keeps) => u8::from(!succeeded),
        }
    });
    heading("Cleaning up");
    drop(site);
    ExitCode::from(if keeps && code == INTERRUPTED { 0 } else { code })
}

async fn show(site: &Site, keeps: bool) -> bool {
    let deploy = format!("rplay {}", site.deploy_arguments().join(" "));
    let mut steps =
        vec![(deploy.clone(), site.deploy()), (format!("{deploy} --fail-on-change"), site.deploy())];
    steps[1].1.arg("--fail-on-change");
    for line in
        ["kubectl get nodes", "helm list --all-namespaces", "kubectl get applications --namespace argocd"]
    {
        let mut words = line.split(' ');
        let mut command = site.client(words.next().unwrap());
        command.args(words);
        steps.push((line.to_owned(), command));
    }
    for (line, command) in steps {
        heading(&line);
        if !succeeds(command).await {
            eprintln!("The demo failed at: {line}");
            return false;
        }
    }
    if keeps {
        heading("The lab is up until you press Ctrl-C. In another terminal, try:");
        println!("cd {}", site.project.path("").display());
        let binaries = std::path::Path::new(RPLAY).parent().unwrap();
        println!(
            "export PATH={}:{}:$PATH KUBECONFIG=$PWD/talos/kubeconfig",
            binaries.display(),
            tools().join("conda/bin").display()
        );
        println!("{deploy} --check --diff\n{deploy} -t cilium\nkubectl get pods --all-namespaces");
        std::future::pending::<()>().await;
    }
    true
}

async fn succeeds(mut command: Command) -> bool {
    command.envs(["TERM", "NO_COLOR"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    tokio::process::Command::from(command)
        .kill_on_drop(true)
        .status()
        .await
        .is_ok_and(|status| status.success())
}

fn heading(text: &str) {
    println!("\n==> {text}");
}

//! The program behind `scripts/demo`.
#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]
#![allow(dead_code, unused_imports, reason = "the demo uses only part of the lab")]

#[path = "../lab/mod.rs"]
mod lab;
#[path = "../support/mod.rs"]
mod support;
mod tour;

use std::process::{Command, ExitCode};

use support::{RPLAY, tools};
use tokio::signal::unix::{SignalKind, signal};
use tour::Tour;

const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments.iter().any(|argument| argument != "flux" && argument != "--keep") {
        eprintln!("usage: scripts/demo [flux] [--keep]");
        return ExitCode::from(2);
    }
    let [is_flux, keeps] = ["flux", "--keep"].map(|word| arguments.iter().any(|argument| argument == word));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    // From here on a signal is only noted, so that the lab is always taken down.
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let [mut interrupt, mut terminate, mut hangup] =
        runtime.block_on(async { kinds.map(|kind| signal(kind).unwrap()) });

    heading("Starting the lab");
    let tour = if is_flux { Tour::flux() } else { Tour::deploy() };
    let code = runtime.block_on(async {
        tokio::select! {
            biased;
            _ = interrupt.recv() => INTERRUPTED,
            _ = terminate.recv() => INTERRUPTED,
            _ = hangup.recv() => INTERRUPTED,
            succeeded = show(&tour, keeps) => u8::from(!succeeded),
        }
    });
    heading("Cleaning up");
    drop(tour);
    ExitCode::from(if keeps && code == INTERRUPTED { 0 } else { code })
}

async fn show(tour: &Tour, keeps: bool) -> bool {
    let rplay = format!("rplay {}", tour.arguments);
    let again = format!("{rplay} --fail-on-change");
    for line in [&rplay, &again, "kubectl get nodes", "helm list --all-namespaces", tour.last_look] {
        heading(line);
        if !succeeds(tour.command(line)).await {
            eprintln!("The demo failed at: {line}");
            return false;
        }
    }
    tour.talos().assert_unharmed();
    heading("The watcher saw no loss of quorum or of the API, and no use of another cluster");
    if keeps {
        let notes = tour.open_to_visitors();
        heading("The lab is up until you press Ctrl-C. In another terminal, try:");
        let (project, binaries) = (tour.project(), std::path::Path::new(RPLAY).parent().unwrap());
        println!("cd {}", project.path("").display());
        let folders = [binaries.to_owned(), project.path("../bin"), tools().join("conda/bin")];
        let folders = std::env::join_paths(folders).unwrap();
        println!("export PATH={}:$PATH KUBECONFIG=$PWD/{}", folders.display(), tour.kubeconfig);
        println!("{rplay} --check --diff\n{rplay} -t {}\nkubectl get pods --all-namespaces", tour.tag);
        notes.iter().for_each(|note| println!("# {note}"));
        // What you do to the lab from here on is your own affair.
        tour.talos().expect_outage();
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

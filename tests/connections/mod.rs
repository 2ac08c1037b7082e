//! Reaching hosts, against real OpenSSH.

mod contract;
mod escalation;
mod faults;
mod host_keys;
mod lab;
mod lasting;
mod login;
mod playbooks;
mod quoting;
mod routes;

use std::sync::Arc;
use std::time::Duration;

use rplay::error::Error;
use rplay::target::{Address, Become, Command, Connections, SshAddress, Target, Transport};

use crate::lab::hosts::Host;

/// Logs in as root with the lab's key. `options` come first, and so win.
fn ssh(host: &Host, options: &[&str]) -> SshAddress {
    let mut arguments: Vec<String> =
        options.iter().flat_map(|option| ["-o".into(), (*option).into()]).collect();
    arguments.extend(["-F".into(), host.ssh_config().display().to_string()]);
    SshAddress {
        port: Some(host.port()),
        arguments,
        timeout: Duration::from_secs(60),
        ..SshAddress::new("127.0.0.1")
    }
}

fn address(ssh: SshAddress) -> Address {
    Address { name: "host".into(), transport: Transport::Ssh(Box::new(ssh)), ..Address::local() }
}

fn target_as(address: Address, to: Option<Become>) -> Target {
    Arc::new(Connections::default()).target(address, to, Vec::new())
}

fn target(ssh: SshAddress) -> Target {
    target_as(address(ssh), None)
}

/// The output of a script that must succeed, without the final line break.
async fn sh(target: &Target, script: &str) -> String {
    let output = target.run(Command::script(script)).await.unwrap().require_success(script).unwrap();
    output.stdout_text().trim_end_matches('\n').to_owned()
}

/// Why the target cannot be used.
async fn refusal(target: &Target) -> Error {
    target.ping().await.expect_err("the host let us in")
}

#[track_caller]
fn assert_says(error: &Error, text: &str) {
    assert!(error.message().contains(text), "expected {text:?} in {error:?}");
}

async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    for _ in 0..1200 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("gave up waiting until {what}");
}

//! The modules that run something, wait, or use the network.

use super::Case;
use crate::lab::hosts::HostBuilder;
use crate::lab::web::WebServer;

#[test]
fn command_shell_raw_script_ping() {
    Case::new("command").also_without_python().compare();
}

/// Without Python the code is the shell's, 128 and the signal's number.
#[test]
fn a_command_ended_by_a_signal() {
    Case::new("signal").compare();
}

#[test]
fn git() {
    Case::new("git").also_without_python().compare();
}

#[test]
fn uri_get_url_wait_for() {
    let server = WebServer::start();
    let certificate = |host: HostBuilder| host.file("/etc/lab/web.pem", &server.certificate, 0o644);
    Case::new("network")
        .host(certificate)
        .variable("http_port", server.http_port)
        .variable("https_port", server.https_port)
        .variable("closed_port", server.closed_port)
        .also_without_python()
        .compare();
}

#[test]
fn reboot_wait_for_connection() {
    Case::new("reboot").host(HostBuilder::systemd).compare();
}

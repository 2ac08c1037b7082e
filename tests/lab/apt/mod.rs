//! Signed apt repositories, built on a lab host as it is set up, so that real apt has something to install.

use super::hosts::HostBuilder;

/// Gives the host's setup scripts the command `lab-apt`, which `lab-apt.sh` describes.
pub fn with_tool(host: HostBuilder) -> HostBuilder {
    host.file("/usr/bin/lab-apt", include_str!("lab-apt.sh"), 0o755)
}

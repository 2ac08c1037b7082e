//! Turns events into output. Nothing else prints during a run.

mod callbacks;
mod checklist;
mod console;
mod diagnostic;
mod diff;
mod dump;
mod findings;
mod json;
mod live;
mod plain;
mod reporter;
mod screen;
mod summary;

pub use checklist::Checklist;
pub use console::Console;
pub use findings::print_findings;
pub use plain::Plain;
pub use reporter::{AdHoc, Reporter, Wishes};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Progress in place; only changes and failures stay
    Live,
    /// As Ansible prints it
    Plain,
    /// One event per line
    Json,
}

/// Prints rplay's own diagnostics. Those of its libraries stay out, because they may hold secrets.
pub fn trace_to_stderr() {
    use tracing_subscriber::prelude::*;
    let own = tracing_subscriber::filter::Targets::new().with_target("rplay", tracing::Level::DEBUG);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(own)
        .init();
}

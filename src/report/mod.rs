//! Turns events into output. Nothing else prints during a run.

mod checklist;
mod console;
mod diagnostic;
mod diff;
mod findings;
mod json;
mod live;
mod plain;
mod summary;

use std::io::IsTerminal;

pub use checklist::Checklist;
pub use console::Console;
pub use findings::print_findings;
pub use plain::Plain;

use crate::config::Config;
use crate::engine::Event;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Progress in place; only changes and failures stay
    Live,
    /// As Ansible prints it
    Plain,
    /// One event per line
    Json,
}

/// Without a `format`, a terminal gets the live view, unless `-v` asks for every result.
pub fn reporter(
    format: Option<Format>,
    config: &Config,
    is_dry_run: bool,
) -> Box<dyn Fn(&Event) + Send + Sync> {
    let can_redraw =
        std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    match format.unwrap_or(if can_redraw && config.verbosity == 0 { Format::Live } else { Format::Plain }) {
        Format::Json => {
            let context = config.diff_context;
            Box::new(move |event| json::report(event, context))
        }
        Format::Live => {
            let live = live::Live::start(config, is_dry_run, can_redraw);
            Box::new(move |event| live.report(event))
        }
        Format::Plain => {
            let (plain, plan) = (
                Plain::new(config),
                (is_dry_run && config.diff_always).then(|| summary::Summary::new(config, true)),
            );
            Box::new(move |event| {
                plain.report(event);
                plan.iter().for_each(|plan| plan.report(event));
            })
        }
    }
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

//! Chooses what hears of a run: one view for standard output, the log, and the callbacks.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::callbacks::{Bridged, Brief, Document, JobEvents, Junit, Profile, Timer, Tree};
use super::screen::{Log, Screen};
use super::{Format, Plain, json, live, summary};
use crate::bridge::Bridge;
use crate::config::{Config, ResultFormat};
use crate::engine::Event;
use crate::sync::lock;
use crate::warnings::warn;

/// The plugin that ansible-runner asks for, and that rplay stands in for.
const RUNNER_PLUGIN: &str = "awx_display";

/// What the command line asks of the output.
pub struct Wishes {
    pub format: Option<Format>,
    pub is_dry_run: bool,
    pub ad_hoc: Option<AdHoc>,
}

pub struct AdHoc {
    pub is_one_line: bool,
    pub tree: Option<PathBuf>,
}

type View = Box<dyn FnMut(&Event) + Send>;

pub struct Reporter {
    /// Whether it needs each task's particulars and whole results, as far as is known before playbooks are read.
    pub is_detailed: bool,
    /// Whether it shows the results of tasks that went well.
    pub is_verbose: bool,
    /// Whether it shows the output of running commands.
    pub streams_output: bool,
    /// Whether ansible-runner is at the other end of the terminal.
    pub is_under_runner: bool,
    /// The plugins that only Ansible has: the one for standard output, and the others. `None` rules all out.
    foreign: Option<(Option<String>, Vec<String>)>,
    /// For the bridged plugins' text.
    screen: Screen,
    views: Mutex<Views>,
}

struct Views {
    main: View,
    others: Vec<View>,
    bridged: Option<Bridged>,
    job_events: Option<JobEvents>,
}

impl Reporter {
    pub fn new(config: &Config, wishes: &Wishes) -> Self {
        let job_events = JobEvents::from_environment().filter(|_| config.stdout_callback == RUNNER_PLUGIN);
        let takes_plugins = wishes.ad_hoc.is_none() || config.bin_ansible_callbacks;
        let mut config = config.clone();
        if config.stdout_callback == RUNNER_PLUGIN {
            config.stdout_callback = std::env::var("ORIGINAL_STDOUT_CALLBACK").unwrap_or_default();
        }
        let mut style = match (short_name(&config.stdout_callback), &wishes.ad_hoc) {
            (_, Some(AdHoc { is_one_line: true, .. })) => "oneline",
            ("" | "default" | RUNNER_PLUGIN, Some(_)) => "minimal",
            (_, Some(_)) if !takes_plugins => "minimal",
            ("" | RUNNER_PLUGIN, None) => "default",
            (name, _) => name,
        }
        .to_owned();
        if style == "yaml" {
            (style, config.result_format) = ("default".to_owned(), ResultFormat::Yaml);
        }
        let config = &config;
        let can_redraw = std::io::stdout().is_terminal()
            && job_events.is_none()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        // Without a wish, a terminal gets the live view, unless `-v` asks for every result.
        let usual = (can_redraw && config.verbosity == 0 && style == "default").then_some(Format::Live);
        let format = wishes.format.or(usual).filter(|_| job_events.is_none());

        let log =
            config.log_path.as_deref().and_then(|path| Log::open(path).map_err(warn).ok()).map(Arc::new);
        let terminal = Screen::terminal(config);
        let (main, foreign_main): (View, _) = match format {
            Some(Format::Json) => {
                let context = config.diff_context;
                (Box::new(move |event| json::report(event, context)), None)
            }
            Some(Format::Live) => {
                let live = live::Live::start(config, wishes.is_dry_run, can_redraw);
                (Box::new(move |event| live.report(event)), None)
            }
            None if let Some(view) = other_style(&style, &terminal, config) => (view, None),
            _ => (
                plain(config, wishes),
                Some(style.clone()).filter(|style| format.is_none() && style != "default"),
            ),
        };
        let mut others: Vec<View> = Vec::new();
        if let Some(screen) = log.clone().map(Screen::log) {
            let brief = wishes.ad_hoc.as_ref().and_then(|_| other_style("minimal", &screen, config));
            let plain = Plain::on(screen, config);
            others.push(brief.unwrap_or_else(|| Box::new(move |event| plain.report(event))));
        }
        let mut is_detailed = job_events.is_some() || style != "default";
        if let Some(folder) = wishes.ad_hoc.as_ref().and_then(|ad_hoc| ad_hoc.tree.clone()) {
            let tree = Tree(folder);
            others.push(Box::new(move |event| tree.report(event)));
        }
        let screen = Screen::both(config, log, !matches!(format, Some(Format::Json)));
        let mut foreign_others = Vec::new();
        for name in config.callbacks_enabled.iter().filter(|_| takes_plugins) {
            is_detailed = true;
            match companion(short_name(name), &screen, config) {
                Some(view) => others.push(view),
                None => foreign_others.push(name.clone()),
            }
        }
        Self {
            is_detailed,
            is_verbose: config.verbosity > 0 || matches!(format, Some(Format::Json)),
            streams_output: matches!(format, Some(Format::Json | Format::Live)),
            is_under_runner: job_events.is_some(),
            foreign: takes_plugins.then_some((foreign_main, foreign_others)),
            screen,
            views: Mutex::new(Views { main, others, bridged: None, job_events }),
        }
    }

    /// Starts the plugins that only Ansible can run, and returns whether there are any. A repository's own are
    /// known only once its playbooks have been read.
    pub fn start_plugins(&self, bridge: &Bridge, flags: crate::value::Map) -> bool {
        let Some((main, enabled)) = &self.foreign else { return false };
        let mut own = bridge.own_callbacks();
        own.retain(|name| name != RUNNER_PLUGIN);
        if main.is_none() && enabled.is_empty() && own.is_empty() {
            return false;
        }
        let names: Vec<_> = main.iter().chain(enabled).chain(&own).map(String::as_str).collect();
        let started = Bridged::start(bridge, self.screen.clone(), main.as_deref(), enabled, &own, flags);
        let started = started.map_err(|error| {
            warn(error.context(format!("these callbacks do not run: {}", names.join(", "))))
        });
        let views = &mut *lock(&self.views);
        views.bridged = started.ok();
        views.bridged.is_some()
    }

    pub fn report(&self, event: &Event) {
        let Views { main, others, bridged, job_events } = &mut *lock(&self.views);
        let mut show = || {
            let is_replaced = bridged.as_mut().is_some_and(|bridged| bridged.report(event));
            if !is_replaced {
                main(event);
            }
        };
        match job_events {
            Some(job_events) => job_events.around(event, show),
            None => show(),
        }
        others.iter_mut().for_each(|view| view(event));
    }
}

/// The name of a plugin that rplay has, without its collection. Any other stays as it is.
fn short_name(name: &str) -> &str {
    let short = name.rsplit('.').next().unwrap_or(name);
    match (name.strip_suffix(short).unwrap_or_default(), short) {
        ("ansible.builtin." | "ansible.legacy.", "default" | "minimal" | "oneline" | "junit")
        | ("ansible.posix.", "json" | "profile_tasks" | "timer")
        | ("community.general.", "yaml") => short,
        _ => name,
    }
}

fn plain(config: &Config, wishes: &Wishes) -> View {
    let plain = Plain::new(config);
    let plan = (wishes.is_dry_run && config.diff_always).then(|| summary::Summary::new(config, true));
    Box::new(move |event| {
        plain.report(event);
        plan.iter().for_each(|plan| plan.report(event));
    })
}

/// A view that shows results in a way of its own, and leaves warnings and errors to the plain one.
fn other_style(name: &str, screen: &Screen, config: &Config) -> Option<View> {
    let mut results: View = match name {
        "minimal" | "oneline" => {
            let brief = Brief::new(screen.clone(), config, name == "oneline");
            Box::new(move |event| brief.report(event))
        }
        "json" => {
            let mut document = Document::new(screen.clone(), config);
            Box::new(move |event| document.report(event))
        }
        _ => return None,
    };
    let asides = Plain::on(screen.clone(), config);
    Some(Box::new(move |event| if event.is_aside() { asides.report(event) } else { results(event) }))
}

/// A callback that runs beside the view.
fn companion(name: &str, screen: &Screen, config: &Config) -> Option<View> {
    Some(match name {
        "profile_tasks" => {
            let mut profile = Profile::new(screen.clone(), config);
            Box::new(move |event| profile.report(event))
        }
        "timer" => {
            let timer = Timer::new(screen.clone());
            Box::new(move |event| timer.report(event))
        }
        "junit" => {
            let mut junit = Junit::new(config);
            Box::new(move |event| junit.report(event))
        }
        // Ansible passes over a view that is listed here.
        "default" | "minimal" | "oneline" | "json" | "yaml" => Box::new(|_| {}),
        _ => return None,
    })
}

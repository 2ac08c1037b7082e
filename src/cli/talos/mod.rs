//! `rplay talos`: talhelper's commands, with its flags and file names.

mod gensecret;
mod places;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand};
use similar::TextDiff;

use crate::config::Config;
use crate::engine::Event;
use crate::error::{Context, Error, Result};
use crate::report::Plain;
use crate::secrets::Loader;
use crate::secrets::masker;
use crate::talos::config::{self, Bundle, Cluster, Environment, Output, Registration};
use crate::warnings::take_warnings;
use places::Places;

/// Generate and check Talos machine configs from talhelper files
#[derive(Parser)]
#[command(name = "rplay talos")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make the secrets of a new cluster
    Gensecret(gensecret::Arguments),
    /// Write a machine config for each node, and a talosconfig
    Genconfig(Genconfig),
    /// Check a talconfig with its patches, or a machine config, without secrets or network
    #[command(args_conflicts_with_subcommands = true)]
    Validate {
        #[command(subcommand)]
        subject: Option<Subject>,
        #[command(flatten)]
        talconfig: Talconfig,
    },
}

#[derive(Args)]
struct Genconfig {
    /// The cluster's description [default: talconfig.yaml, or talos/talconfig.yaml in a site's root]
    #[arg(short, long, value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// The secrets; the last file that exists is used [default: talsecret.yaml, .sops.yaml, .yml, .sops.yml]
    #[arg(short, long, value_name = "FILE", value_delimiter = ',')]
    secret_file: Vec<PathBuf>,
    #[command(flatten)]
    variables: Variables,
    /// Where to write [default: clusterconfig, or in a site's root, out beside the talconfig]
    #[arg(short, long, value_name = "FOLDER")]
    out_dir: Option<PathBuf>,
    /// Do not register schematics with the image factory
    #[arg(long)]
    offline_mode: bool,
    /// Show what would change, with secrets hidden; write and register nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

#[derive(Args)]
struct Variables {
    /// Variables for ${NAME}; later files win [default: talenv.yaml, .sops.yaml, .yml, .sops.yml]
    #[arg(short, long, value_name = "FILE", value_delimiter = ',')]
    env_file: Vec<PathBuf>,
}

#[derive(Subcommand)]
enum Subject {
    /// Check a talconfig; this is the default
    Talconfig(Talconfig),
    /// Check a machine config
    Nodeconfig { file: PathBuf },
}

#[derive(Args)]
struct Talconfig {
    /// The cluster's description [default: talconfig.yaml, or talos/talconfig.yaml in a site's root]
    file: Option<PathBuf>,
    #[command(flatten)]
    variables: Variables,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let loader = Arc::new(Loader::default());
    let report = match arguments.command {
        Command::Gensecret(arguments) => return gensecret::run(&arguments),
        Command::Genconfig(options) => genconfig(&options, &loader).await,
        Command::Validate { subject, talconfig } => {
            validate(subject.unwrap_or(Subject::Talconfig(talconfig)), &loader)
        }
    };
    let mask = |text: &str| masker().mask(text).into_owned();
    let masked = |error: Error| {
        Error::new(error.kind(), mask(error.message())).at(error.position()).with_hint(error.hint().map(mask))
    };
    let reporter = Plain::new(&Config::default());
    take_warnings().into_iter().for_each(|warning| reporter.report(&Event::Warning(masked(warning).into())));
    let report = report.map_err(masked)?;
    match io::stdout().write_all(mask(&report).as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

async fn genconfig(options: &Genconfig, loader: &Arc<Loader>) -> Result<String> {
    let places = Places::of(options.config_file.as_deref());
    let out_dir = options.out_dir.as_ref().unwrap_or(&places.out_dir);
    let cluster = load(&places, &options.variables, loader)?;
    cluster.check_contract()?;
    let usual = Bundle::usual_files(&places.folder);
    let candidates = if options.secret_file.is_empty() { &usual[..] } else { &options.secret_file };
    let secrets = candidates.iter().rfind(|path| path.exists()).ok_or_else(|| {
        config::missing_secrets(&cluster, out_dir, options.secret_file.first().unwrap_or(&usual[0]))
    })?;
    let output = Output::plan(&cluster, &Bundle::load(secrets, &cluster.environment)?, out_dir)?;
    if options.dry_run {
        return Ok(differences(&output));
    }
    if !options.offline_mode {
        Registration::of(&cluster).send().await?;
    }
    output.write()?;
    let written: String = output.changes().map(|file| format!("wrote {}\n", file.path.display())).collect();
    Ok(if written.is_empty() { format!("{} is up to date\n", out_dir.display()) } else { written })
}

fn differences(output: &Output) -> String {
    let mut report = String::new();
    for config in &output.configs {
        let path = config.file.path.display().to_string();
        report += &match config.change.as_ref().filter(|[before, after]| before != after) {
            Some([before, after]) => {
                TextDiff::from_lines(before, after).unified_diff().header(&path, &path).to_string()
            }
            None => format!("no changes in {path}\n"),
        };
    }
    report
}

fn validate(subject: Subject, loader: &Arc<Loader>) -> Result<String> {
    let file = match subject {
        Subject::Talconfig(Talconfig { file, variables }) => {
            let places = Places::of(file.as_deref());
            config::validate_cluster(&load(&places, &variables, loader)?).map(|_| places.talconfig)
        }
        Subject::Nodeconfig { file } => config::validate_machine_config(&file).map(|()| file),
    };
    Ok(format!("{} is valid\n", file?.display()))
}

fn load(places: &Places, variables: &Variables, loader: &Arc<Loader>) -> Result<Cluster> {
    let usual = Cluster::usual_env_files(&places.folder);
    let files = if variables.env_file.is_empty() { &usual } else { &variables.env_file };
    Cluster::load(&places.talconfig, Environment::load(loader.clone(), &[], files)?)
}

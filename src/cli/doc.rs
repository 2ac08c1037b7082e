//! `rplay doc`: the modules, as their argument declarations describe them.

use crate::error::{Error, Result, did_you_mean};
use crate::modules::arguments::Kind;
use crate::modules::{Argument, Module, registry};
use crate::report::Console;

/// Lists the modules, or describes some.
#[derive(clap::Parser)]
pub struct Arguments {
    /// Short or full names
    modules: Vec<String>,
    /// Print the reference of all modules as Markdown
    #[arg(long, conflicts_with = "modules")]
    markdown: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut all: Vec<_> = registry::all().collect();
    all.sort_by_key(|module| module.name);
    let sections: Vec<_> = if arguments.markdown {
        let title = "# Modules\n\n`rplay doc --markdown` writes this page from the modules' argument declarations.\n\
            Modules outside `rplay.*` also answer to their short names.";
        [title.to_owned()].into_iter().chain(all.into_iter().map(markdown)).collect()
    } else if arguments.modules.is_empty() {
        all.iter().map(|module| format!("{:<40} {}", module.name, summary(module))).collect()
    } else {
        arguments.modules.iter().map(|name| find(name).map(page)).collect::<Result<_>>()?
    };
    Console::print(&sections.join("\n"));
    Ok(())
}

fn find(name: &str) -> Result<&'static Module> {
    registry::find(name).ok_or_else(|| {
        let names = registry::all().flat_map(|module| [module.name, module.short_name()]);
        Error::failed(format!("rplay does not have the module '{name}'"))
            .with_hint(did_you_mean(name, names))
            .with_hint("'rplay doc' lists the modules")
    })
}

fn summary(module: &Module) -> String {
    format!("{}.", module.summary.trim_end_matches('.'))
}

fn introduction(module: &Module) -> String {
    let check_mode = if module.supports_check_mode { "" } else { " Skipped in check mode." };
    let aliases = module.aliases.iter().map(|alias| format!(" Also named `{alias}`."));
    [summary(module), check_mode.to_owned()].into_iter().chain(aliases).collect()
}

fn page(module: &Module) -> String {
    let rows = rows((module.arguments)(), "")
        .into_iter()
        .map(|[name, kind, text]| format!("\n  {name} ({kind})\n      {text}"));
    format!("{}\n\n{}\n{}", module.name, introduction(module), rows.collect::<String>())
}

fn markdown(module: &Module) -> String {
    let rows = rows((module.arguments)(), "");
    let header = if rows.is_empty() { "" } else { "\n\n| Argument | Type | Meaning |\n|---|---|---|" };
    let rows = rows
        .iter()
        .map(|[name, kind, text]| format!("\n| `{name}` | {kind} | {} |", text.replace('|', "\\|")));
    format!("\n## {}\n\n{}{header}{}", module.name, introduction(module), rows.collect::<String>())
}

/// The name, type and meaning of each argument, and of those nested in it.
fn rows(arguments: &[Argument], prefix: &str) -> Vec<[String; 3]> {
    let mut all = Vec::new();
    for argument in arguments {
        let name = if matches!(argument.kind, Kind::Rest) {
            "*".to_owned()
        } else {
            format!("{prefix}{}", argument.name)
        };
        let mut kind = type_name(&argument.kind);
        kind.extend(argument.required.then_some("; required"));
        kind.extend(
            argument
                .default
                .filter(|default| !default.is_empty())
                .map(|default| format!("; default `{}`", default.escape_debug())),
        );
        kind.extend(argument.secret.then_some("; masked"));
        let mut text = argument.description.trim().to_owned();
        text.extend(
            argument
                .aliases
                .iter()
                .filter(|alias| !alias.starts_with('_'))
                .map(|alias| format!(" Also `{alias}`.")),
        );
        let nested = rows(argument.kind.nested().unwrap_or_default(), &format!("{name}."));
        all.extend([[name, kind, text]].into_iter().chain(nested));
    }
    all
}

fn type_name(kind: &Kind) -> String {
    match kind {
        Kind::Named(name) => (*name).to_owned(),
        Kind::Choice(words) => format!("one of {}", words.join(", ")),
        Kind::List(item) => format!("list of {}", type_name(item).trim_start_matches("one of ")),
        Kind::Nested(_) => "dict".to_owned(),
        Kind::Rest => "raw".to_owned(),
    }
}

//! The Python that Ansible would use on a host. rplay needs none, but playbooks ask which it is.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::join;

use super::collector::Collector;
use super::snapshot::{Probe, Snapshot};
use crate::error::Result;
use crate::inputs::unnoted;
use crate::modules::{Context, Outcome};
use crate::sync::lock;
use crate::target::{Address, Command};
use crate::value::{Map, Value, map};

const FACT: &str = "discovered_interpreter_python";
const USUAL: [&str; 8] = [
    "python3.13",
    "python3.12",
    "python3.11",
    "python3.10",
    "python3.9",
    "python3.8",
    "/usr/bin/python3",
    "python3",
];
/// Sets `$found` to the path of the first argument that exists. A setting such as `/usr/bin/env python3` has several words.
const SEARCH: &str = r#"for python; do
        found=$(command -v "${python%% *}") && case $found in /*) break ;; esac
        found=''
    done"#;
/// Until its developer tools are installed, macOS's own python3 only opens a dialog.
const DESCRIBE: &str = r#"[ "$found" ] && { [ -d /proc/self ] || [ "$found" != /usr/bin/python3 ]; } && exec $python -ISc '
import sys
try:
    import _ssl
except ImportError:
    _ssl = None
print(*sys.version_info, sys.implementation.name, bool(_ssl), sys.maxsize.bit_length() + 1, sys.executable)'"#;

pub const PYTHON: Collector = Collector { names: &["python"], minimal: true, ..Collector::of(python) };

/// What the search found on each host.
#[derive(Default)]
struct Found(Mutex<HashMap<Address, Option<String>>>);

/// The Python that was chosen or discovered, or else those to look for.
pub fn candidates(context: &Context) -> Result<Vec<String>> {
    let discovered = || unnoted(|| context.fact(FACT)).map(|python| python.to_string());
    if let Some(python) = context.observer.address().python.clone().or_else(discovered) {
        return Ok(vec![python]);
    }
    Ok(context
        .target_variable("ansible_interpreter_python_fallback")?
        .unwrap_or_else(|| USUAL.map(String::from).into()))
}

/// The command that runs the host's Python, if it has one.
pub async fn find(context: &Context) -> Result<Option<String>> {
    let (address, known) = (context.observer.address(), context.services.shared::<Found>());
    if address.python.is_some() {
        return Ok(address.python.clone());
    }
    if let Some(found) = lock(&known.0).get(address) {
        return Ok(found.clone());
    }
    let search = Command::script(format!(r#"{SEARCH}; printf %s "$found""#)).args(candidates(context)?);
    let found = context.observer.query(search.deadline(Duration::from_secs(30))).await?.stdout_text();
    let found = Some(found).filter(|path| !path.is_empty());
    lock(&known.0).insert(address.clone(), found.clone());
    Ok(found)
}

/// As in Ansible, the first result from a host whose Python was not chosen says which one was found.
pub async fn reporting_it(
    context: &Context,
    module: impl Future<Output = Result<Outcome>>,
) -> Result<Outcome> {
    let is_settled = || context.task.delegate.is_some() || unnoted(|| context.fact(FACT)).is_some();
    if context.observer.address().python.is_some() || is_settled() {
        return module.await;
    }
    // Together they cost one round trip. What goes wrong with the connection is for the module to report.
    let (found, outcome) = join!(Box::pin(find(context)), module);
    let mut outcome = outcome?;
    if let Ok(Some(python)) = found {
        let mut facts =
            outcome.fields.get("ansible_facts").and_then(Value::as_map).cloned().unwrap_or_default();
        facts.insert(FACT, python);
        outcome.set("ansible_facts", facts);
    }
    Ok(outcome)
}

pub fn describing(pythons: &[String]) -> Command {
    Command::script(format!("{SEARCH}; {DESCRIBE}")).args(pythons)
}

/// The version's five parts, the implementation, whether it has TLS, its width in bits, and its path.
pub fn description(host: &Snapshot) -> Option<[&str; 9]> {
    let line = host.answer(&Probe::Python(host.pythons.clone()))?.trim_end();
    line.splitn(9, ' ').collect::<Vec<_>>().try_into().ok()
}

fn python(host: &Snapshot, facts: &mut Map) {
    let Some([version @ .., kind, has_tls, _, path]) = description(host) else { return };
    let parts = version.map(|part| part.parse::<u32>().map_or_else(|_| Value::from(part), Value::from));
    let named: Map = ["major", "minor", "micro", "releaselevel", "serial"].into_iter().zip(&parts).collect();
    let python = map! {
        "version" => named, "version_info" => parts.to_vec(), "executable" => path,
        "has_sslcontext" => has_tls == "True", "type" => kind,
    };
    facts.insert("python", python);
}

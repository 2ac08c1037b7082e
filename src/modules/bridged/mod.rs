//! Runs a task through the user's Ansible, and lends it the task's own target as its connection.

mod resident;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::arguments::{Kind, Rest, choose};
use super::{Action, Argument, Call, Conduct, Diff, Effect, Module, Outcome, Place, arguments};
use crate::bridge::{Message, Turn};
use crate::error::{Error, Result};
use crate::gate;
use crate::secrets::Masker;
use crate::secrets::masker;
use crate::sync::lock;
use crate::target::{Address, BecomeMethod, Command, Content, Transport, WriteOptions, quote_all};
use crate::template::is_template;
use crate::value::{Map, Text, Value, map};

/// Stands for every module that is not native. No playbook can name it.
pub const MODULE: Module = Module::action::<Bridged>(
    "rplay.bridge",
    "Runs the task through Ansible",
    Place::Login,
    Conduct::Unrepeatable,
);

/// What a module puts in place of an argument that it declares secret.
const HIDDEN: &str = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER";

/// What Ansible must know of a task, and a native module need not.
#[derive(Clone)]
pub struct TaskDetails {
    /// The module's name as written, but templated.
    pub action: Text,
    pub collections: Arc<[String]>,
    /// For the modules that this one runs in turn.
    pub module_defaults: Vec<(String, Value)>,
    pub no_log: bool,
    /// Whether it runs for other hosts at the same time.
    pub has_other_hosts: bool,
    pub delegate: Option<Arc<str>>,
    /// The method and the user.
    pub privileges: Option<(BecomeMethod, String)>,
}

/// The Python that Ansible found on each host.
#[derive(Default)]
struct Interpreters(Mutex<HashMap<Address, String>>);

arguments! {
    struct Bridged {
        /// The module's own.
        all: Rest,
    }
}

impl Action for Bridged {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        run(&call.task.action, self.all.0, call).await
    }
}

impl Module {
    pub fn is_bridge(&self) -> bool {
        self.name == MODULE.name
    }

    /// The first of `supplied` that this module lacks and that its twin in Ansible may have, as
    /// `name` or `name: choice`. A value that is still a template is not judged.
    pub fn lacks(&self, supplied: &Map) -> Option<String> {
        let lacking = first_lacking((self.arguments)(), supplied)?;
        (!self.name.starts_with("rplay.") && self.place != Place::Engine).then_some(lacking)
    }
}

fn first_lacking(declared: &[Argument], supplied: &Map) -> Option<String> {
    supplied.iter().find_map(|(name, value)| {
        let name = name.as_str()?;
        let Some(argument) = declared.iter().find(|argument| argument.names().any(|known| known == name))
        else {
            let takes_any = declared.iter().any(|argument| matches!(argument.kind, Kind::Rest));
            return (!takes_any && !is_template(name)).then(|| name.to_owned());
        };
        if let (Kind::Choice(words), Some(text)) = (&argument.kind, value.as_str()) {
            let choices: Vec<_> = words.iter().map(|word| (*word, ())).collect();
            return (!is_template(text) && choose(value, &choices).is_err())
                .then(|| format!("{name}: {text}"));
        }
        let (nested, items) =
            (argument.kind.nested()?, value.as_list().unwrap_or(std::slice::from_ref(value)));
        items
            .iter()
            .find_map(|item| first_lacking(nested, item.as_map()?))
            .map(|inner| format!("{name}.{inner}"))
    })
}

/// Runs Ansible's module `action`. The `arguments` are final: Ansible templates nothing in them.
pub async fn run(action: &str, arguments: Map, call: &Call) -> Result<Outcome> {
    gate::rehearsal::forbid()?;
    if gate::is_open() {
        gate::pass()?;
    }
    // Ansible needs scratch files even to read, and sees to check mode itself.
    gate::aside(converse(action, arguments, call)).await
}

async fn converse(action: &str, arguments: Map, call: &Call) -> Result<Outcome> {
    let mut session = call.services.bridge.session()?;
    let mut search_path = call.scope.search_path();
    // Ansible takes the last one for the playbook's folder.
    search_path.push(call.local_path(""));
    let mut message = session.request(map! {
        "do" => "task",
        "action" => action,
        "arguments" => arguments.clone(),
        "collections" => call.task.collections.iter().collect::<Value>(),
        "check_mode" => call.check_mode,
        "diff_mode" => call.diff_mode,
        "no_log" => call.task.no_log,
        "has_other_hosts" => call.task.has_other_hosts,
        "delegate" => call.task.delegate.as_deref(),
        "environment" => call.environment.iter().cloned().collect::<Map>(),
        "search_path" => search_path.iter().map(PathBuf::as_path).collect::<Value>(),
        "host" => describe_host(call)?,
    });
    let (answer, warnings) = loop {
        match session.turn(message).await? {
            Turn::Question(question) => message = session.reply(serve(question, call).await),
            Turn::Finished { result, warnings } => break (result?, warnings),
        }
    };
    if let Some(python) = answer.get("python").and_then(Value::as_str) {
        let interpreters = call.services.shared::<Interpreters>();
        let mut known = lock(&interpreters.0);
        known.insert(call.target.address().clone(), python.to_owned());
    }
    let result = answer.get("result").and_then(Value::as_map).cloned().unwrap_or_default();
    if let Some(echoed) = result.get("invocation").and_then(|invocation| invocation.get("module_args")) {
        mask_secrets(&arguments.into(), echoed, masker());
    }
    Ok(outcome(result, warnings))
}

fn describe_host(call: &Call) -> Result<Map> {
    let address = call.target.address();
    let ssh = match &address.transport {
        Transport::Ssh(ssh) => Some(ssh),
        Transport::Local { .. } | Transport::Container(_) => None,
    };
    let (method, user) = call.task.privileges.clone().unzip();
    Ok(map! {
        "transport" => address.transport.kind(),
        "address" => ssh.map_or(&address.name, |ssh| &ssh.host),
        "port" => ssh.and_then(|ssh| ssh.port),
        "user" => ssh.and_then(|ssh| ssh.user.as_ref()),
        "key_file" => ssh.and_then(|ssh| ssh.key_file.as_deref()),
        "ssh_arguments" => ssh.map(|ssh| quote_all(&ssh.arguments)),
        "become_method" => method.map(BecomeMethod::name),
        "become_user" => user,
        "remote_tmp" => address.workplace.remote_tmp.as_ref(),
        "python" => python(call)?,
    })
}

/// On the controller, Ansible's modules need the libraries that were installed beside them, so
/// Ansible's own Python replaces the one that rplay merely found on PATH.
fn python(call: &Call) -> Result<Option<String>> {
    let address = call.target.address();
    let written = call.target_scope.variable("ansible_python_interpreter");
    let is_spelt_out =
        written.as_ref().and_then(Value::as_text).is_none_or(|text| text.is_trusted() && !is_template(text));
    let found_on_path = call.scope.variable("ansible_playbook_python").map(|python| python.to_string());
    if call.is_local && !is_spelt_out && address.python == found_on_path {
        return Ok(Some(call.services.bridge.usable()?.python.to_string_lossy().into_owned()));
    }
    let interpreters = call.services.shared::<Interpreters>();
    let known = lock(&interpreters.0);
    Ok(address.python.as_ref().or(known.get(address)).cloned())
}

/// Does what `python/connection.py` in the bridge asks.
async fn serve(Message { fields, data }: Message, call: &Call) -> Result<Message> {
    let text = |name| fields.get(name).and_then(Value::as_str).unwrap_or_default();
    let (here, there) = (Path::new(text("here")), text("there"));
    match text("ask") {
        "run" => {
            let output = match resident::run(call, text("command"), &data).await? {
                Some(output) => output,
                None => call.target.run(Command::script(text("command")).stdin(data)).await?,
            };
            let fields = map! { "rc" => output.rc, "stdout_length" => output.stdout.len() }.into();
            return Ok(Message { fields, data: [output.stdout, output.stderr].concat() });
        }
        "put" => {
            call.target.write(there, Content::LocalFile(here.to_owned()), &WriteOptions::default()).await?
        }
        "fetch" if call.target.download(there, here).await? => {}
        "fetch" => return Err(Error::failed(format!("cannot fetch {there}: there is no such file"))),
        "reset" => call.target.reset().await,
        _ => {
            return call.services.templar.answer(&fields, &call.scope, &call.target_scope).map(Message::from);
        }
    }
    Ok(Value::Null.into())
}

/// Learns which arguments are secret from the module's own echo of them.
fn mask_secrets(supplied: &Value, echoed: &Value, masker: &Masker) {
    match (supplied, echoed) {
        (_, Value::Str(text)) if text.as_str() == HIDDEN => masker.add_value(supplied),
        (Value::Map(supplied), Value::Map(echoed)) => {
            let pairs =
                supplied.iter().filter_map(|(name, value)| Some((value, echoed.entries().get(name)?)));
            pairs.for_each(|(supplied, echoed)| mask_secrets(supplied, echoed, masker));
        }
        (Value::List(supplied), Value::List(echoed)) => {
            supplied
                .iter()
                .zip(echoed.iter())
                .for_each(|(supplied, echoed)| mask_secrets(supplied, echoed, masker));
        }
        _ => {}
    }
}

fn outcome(mut fields: Map, mut warnings: Vec<String>) -> Outcome {
    // Old modules report a failure by their `rc` alone.
    let has_bad_code = fields.get("rc").is_some_and(|code| code.to_string() != "0");
    let mut take = |name| fields.remove(name).unwrap_or_default();
    let failed = match take("failed") {
        Value::Null => has_bad_code,
        failed => failed.is_truthy(),
    };
    warnings.extend(take("warnings").as_list().unwrap_or_default().iter().map(Value::to_string));
    let diffs = take("diff");
    let mut outcome = Outcome {
        changed: take("changed").is_truthy(),
        unreachable: take("unreachable").is_truthy(),
        skipped: take("skipped").is_truthy(),
        always_shown: take("_ansible_verbose_always").is_truthy(),
        diffs: diffs.as_list().unwrap_or(std::slice::from_ref(&diffs)).iter().flat_map(read_diff).collect(),
        effects: effects(&fields),
        failed,
        warnings,
        ..Outcome::default()
    };
    let is_internal = |name: &str| name.starts_with("_ansible_") && name != "_ansible_no_log";
    fields.extend((!diffs.is_null()).then(|| ("diff".into(), diffs)));
    outcome.fields = fields.into_iter().filter(|(name, _)| !name.as_str().is_some_and(is_internal)).collect();
    outcome
}

fn read_diff(diff: &Value) -> Vec<Diff> {
    let text = |name| diff.get(name).filter(|text| text.is_truthy()).map(Value::to_string);
    let side = |name| diff.get(name).map(|side| if side.is_null() { "".into() } else { side.clone() });
    let change = side("before").zip(side("after")).map(|(before, after)| Diff::Change {
        before_header: text("before_header").unwrap_or_default(),
        after_header: text("after_header").unwrap_or_default(),
        before,
        after,
    });
    let omitted = ["src_binary", "dst_binary", "src_larger", "dst_larger"].into_iter().find_map(text);
    let omitted = omitted.map(|_| "diff skipped: a file is binary or too large\n".to_owned());
    change.into_iter().chain(omitted.into_iter().chain(text("prepared")).map(Diff::Prepared)).collect()
}

/// Ansible strips `add_host` and `add_group` from what a module returns, so only an action on the controller has them.
fn effects(fields: &Map) -> Vec<Effect> {
    let names = |list: Option<&Value>| {
        list.and_then(Value::as_list).unwrap_or_default().iter().map(Value::to_string).collect()
    };
    let facts = fields.get("ansible_facts").and_then(Value::as_map).cloned().map(Effect::GatheredFacts);
    let host = fields.get("add_host").and_then(|host| {
        let vars = host.get("host_vars").and_then(Value::as_map).cloned().unwrap_or_default();
        Some(Effect::AddHost {
            name: host.get("host_name")?.to_string(),
            groups: names(host.get("groups")),
            vars,
        })
    });
    let group = fields.get("add_group").map(|group| Effect::JoinGroup {
        group: group.to_string(),
        parents: names(fields.get("parent_groups")),
    });
    [facts, host, group].into_iter().flatten().collect()
}

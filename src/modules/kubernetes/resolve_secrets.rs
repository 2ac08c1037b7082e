//! `rplay.k8s.resolve_secrets`: replaces `ref+op://` references with what 1Password's `op` reads.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{definitions, display};
use crate::error::{Context as _, Error, Result};
use crate::kube::{Json, title};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::secrets::masker;
use crate::target::{Command, Output};
use crate::value::Value;

pub const MODULE: Module = Module::action::<ResolveSecrets>(
    "rplay.k8s.resolve_secrets",
    "Replace the ref+op:// references in Kubernetes objects with secrets from 1Password.",
    Place::Controller,
    Conduct::Reads,
);

const MARKER: &str = "ref+";

arguments! {
    struct ResolveSecrets {
        /// The objects: a dict, YAML text, or a list of those. They are returned as `resources`.
        definition: Value,
        /// The `op` program, if it is not on the PATH.
        binary_path: String = default("op"),
        /// Seconds for each call of `op`, which may wait for somebody to unlock it.
        timeout: u32 = default("120"),
    }
}

impl Action for ResolveSecrets {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let mut objects = definitions::from_value(&self.definition)?;
        // Each reference, and the first object that has it.
        let mut users = BTreeMap::new();
        for object in &objects {
            replace_in_object(&mut object.clone(), &mut |reference| {
                check(reference).context(title(object))?;
                users.entry(reference.to_owned()).or_insert_with(|| title(object));
                Ok(String::new())
            })?;
        }
        let secrets = self.read_all(call, &users).await?;
        let mut secret = |reference: &str| Ok(secrets.get(reference).cloned().unwrap_or_default());
        for object in &mut objects {
            replace_in_object(object, &mut secret)?;
            display::mask_secret(object);
        }
        let resources: Value = objects.into_iter().collect();
        Ok(Outcome::ok()
            .with("resources", resources)
            .with("references", users.into_keys().collect::<Value>()))
    }
}

impl ResolveSecrets {
    async fn read_all(
        &self,
        call: &Call,
        users: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        let (mut secrets, mut failures) = (BTreeMap::new(), Vec::new());
        if users.is_empty() {
            return Ok(secrets);
        }
        let login = self.op(call, &["whoami"]).await?;
        if !login.succeeded() {
            return Err(Error::failed(format!("op is not signed in: {}", login.stderr_text().trim()))
                .with_hint("run `eval $(op signin)`, or set OP_SERVICE_ACCOUNT_TOKEN"));
        }
        for (reference, user) in users {
            call.report_progress(format!("reading {reference}"));
            let output = self.op(call, &["read", "--no-newline", reference]).await?;
            // Only standard error is ever quoted: the output of a failed call may be part of a secret.
            let reason = match (output.succeeded(), std::str::from_utf8(&output.stdout)) {
                (true, Ok(secret)) => {
                    masker().add(secret);
                    secrets.insert(reference.clone(), secret.to_owned());
                    continue;
                }
                (true, Err(_)) => {
                    "it is not text; store it as base64, and refer to it under `data`".to_owned()
                }
                (false, _) => format!("op exited with code {}: {}", output.rc, output.stderr_text().trim()),
            };
            failures.push(format!("cannot read {reference} for {user}: {reason}"));
        }
        if failures.is_empty() { Ok(secrets) } else { Err(Error::failed(failures.join("\n"))) }
    }

    async fn op(&self, call: &Call, arguments: &[&str]) -> Result<Output> {
        let limit = Duration::from_secs(self.timeout.into());
        let command = Command::new(&self.binary_path).args(arguments.iter().copied()).deadline(limit);
        call.observer.query(command).await.map_err(|error| match error.os_kind() {
            Some(ErrorKind::NotFound) => {
                Error::failed(format!("cannot find the program {}", self.binary_path))
                    .with_hint("install the 1Password CLI on the PATH, or give its path as binary_path")
            }
            _ => error.context(format!("op {}", arguments.join(" "))),
        })
    }
}

/// Anything else would reach the cluster as if it were the secret.
fn check(reference: &str) -> Result<()> {
    let Some(path) = reference.strip_prefix("op://") else {
        let backend = reference.split(':').next().unwrap_or_default();
        return Err(Error::failed(format!(
            "only ref+op:// references are resolved, and not ref+{backend}://"
        )));
    };
    let parts: Vec<&str> = path.split('/').collect();
    if (3..=4).contains(&parts.len()) && !parts.contains(&"") {
        return Ok(());
    }
    Err(Error::failed(format!("{reference} is not of the form op://VAULT/ITEM/[SECTION/]FIELD"))
        .with_hint("a reference ends at a space or a plus sign; for a name that has one, use its ID"))
}

type Replace<'a> = dyn FnMut(&str) -> Result<String> + Send + 'a;

fn replace_in_object(object: &mut Json, replace: &mut Replace) -> Result<()> {
    // Kustomize's secretGenerator encodes its literals, references included.
    let is_secret = object["kind"] == "Secret";
    let mut decoded = Vec::new();
    for (key, value) in object["data"].as_object().filter(|_| is_secret).into_iter().flatten() {
        let encoded: String = value.as_str().unwrap_or_default().split_whitespace().collect();
        let clear = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        decoded.extend(clear.filter(|clear| next_reference(clear).is_some()).map(|it| (key.clone(), it)));
    }
    replace_in_value(object, replace)?;
    for (key, clear) in decoded {
        object["data"][key] = BASE64_STANDARD.encode(replace_in_text(&clear, replace)?).into();
    }
    Ok(())
}

fn replace_in_value(value: &mut Json, replace: &mut Replace) -> Result<()> {
    match value {
        Json::String(text) => *text = replace_in_text(text, replace)?,
        Json::Array(items) => items.iter_mut().try_for_each(|item| replace_in_value(item, replace))?,
        Json::Object(fields) => fields.values_mut().try_for_each(|item| replace_in_value(item, replace))?,
        _ => {}
    }
    Ok(())
}

/// What is put in is not searched again.
fn replace_in_text(mut text: &str, replace: &mut Replace) -> Result<String> {
    let mut result = String::new();
    while let Some((before, reference, after)) = next_reference(text) {
        result += before;
        result += &replace(reference)?;
        text = after;
    }
    Ok(result + text)
}

/// Splits `text` around its first reference, which ends at white space or at a `+` that is dropped.
fn next_reference(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices(MARKER).find_map(|(start, _)| {
        let rest = &text[start + MARKER.len()..];
        let end = rest.find(|it: char| it == '+' || it.is_whitespace()).unwrap_or(rest.len());
        let (reference, after) = rest.split_at(end);
        let (backend, _) = reference.split_once("://")?;
        let is_backend = !backend.is_empty() && backend.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_backend.then(|| (&text[..start], reference, after.strip_prefix('+').unwrap_or(after)))
    })
}

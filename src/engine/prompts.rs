//! Questions for the user: `vars_prompt` and `--step`.

use std::io::IsTerminal;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::modules::Services;
use crate::playbook::Prompt;
use crate::secrets::masker;
use crate::secrets::prompt;
use crate::template::{Scope, with_variables};
use crate::value::{Text, Value, map};
use crate::warnings::warn;

pub async fn answer(entry: &Prompt, scope: &Arc<dyn Scope>, services: &Services) -> Result<Value> {
    let resolve = |value: &Option<Value>| {
        value.as_ref().map_or(Ok(None), |value| services.templar.resolve(value, scope))
    };
    let default = resolve(&entry.default)?;
    let typed = if std::io::stdin().is_terminal() {
        let question =
            resolve(&entry.question)?.map_or_else(|| entry.name.to_string(), |question| question.to_string());
        let offer = default
            .as_ref()
            .filter(|_| !entry.private)
            .map(|default| format!(" [{default}]"))
            .unwrap_or_default();
        Some(ask_until_confirmed(&format!("{question}{offer}: "), entry).await?)
    } else {
        let warning = Error::failed("Not prompting as we are not in interactive mode");
        warn(warning.with_hint(format!("pass '{}' with -e", entry.name)));
        None
    };
    let text = match typed {
        Some(typed) if !typed.is_empty() || default.is_none() => {
            if entry.private {
                masker().add(&typed);
            }
            typed
        }
        _ => default.unwrap_or_default().to_string(),
    };
    let Some((scheme, salt, salt_size)) = &entry.encrypt else {
        return Ok(if entry.is_unsafe { text.into() } else { Text::trusted(text, None).into() });
    };
    let inputs =
        map! { "text" => text, "scheme" => scheme, "salt" => salt.clone(), "size" => salt_size.clone() };
    let hashing = Text::trusted("text | password_hash(scheme | replace('_crypt', ''), salt, size)", None);
    services.templar.expression(&hashing, &with_variables(scope, inputs))
}

async fn ask_until_confirmed(question: &str, entry: &Prompt) -> Result<String> {
    let mut asked = question.to_owned();
    loop {
        let first = prompt::ask(asked, !entry.private).await?;
        if !entry.confirm || first == prompt::ask(format!("confirm {question}"), !entry.private).await? {
            return Ok(first);
        }
        asked = format!("***** VALUES ENTERED DO NOT MATCH ****\n{question}");
    }
}

pub enum StepAnswer {
    Skip,
    Run,
    RunAll,
}

pub async fn step(title: &str) -> Result<StepAnswer> {
    let answer = prompt::ask(format!("Perform task: TASK: {title} (N)o/(y)es/(c)ontinue: "), true).await?;
    Ok(match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => StepAnswer::Run,
        "c" | "continue" => StepAnswer::RunAll,
        _ => StepAnswer::Skip,
    })
}

//! `debconf`: answers a Debian package's question in advance.

use futures_util::try_join;

use super::transaction::{USUAL_LOCK_TIMEOUT, unattended, when_unlocked};
use crate::error::{Error, Result};
use crate::modules::system::tools::{check_name, check_one_line, query, query_text, tool};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};
use crate::secrets::masker;
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::resource::<Debconf>(
    "ansible.builtin.debconf",
    "Sets or lists a package's debconf answers",
    Place::Host,
);

choices! {
    enum Kind {
        String = "string", Boolean = "boolean", Select = "select", Multiselect = "multiselect",
        Password = "password",
        Note = "note", Text = "text", Title = "title", Error = "error", Seen = "seen",
    }
}

arguments! {
    struct Debconf {
        /// The package. It is not reconfigured.
        name: String = aliases(&["pkg"]),
        /// The question. Without one, the package's answers are listed in `current`.
        question: Option<String> = aliases(&["selection", "setting"]),
        /// The question's type. The answer to a `password` is masked in all output.
        vtype: Option<Kind>,
        /// The answer; for `multiselect`, it may be a list.
        value: Option<Value> = aliases(&["answer"]),
        /// Leaves the question marked as not yet seen.
        unseen: bool = default("false"),
    }
}

struct Observed {
    /// What `debconf-show` printed, which leaves out passwords.
    listing: String,
    password: Option<String>,
}

/// For each question, its answer and whether it has been seen.
fn answers(listing: &str) -> impl Iterator<Item = (&str, &str, bool)> {
    listing.lines().filter_map(|line| {
        let (question, answer) = line.split_once(':')?;
        Some((question.trim_start_matches(['*', ' ']), answer.trim(), line.starts_with('*')))
    })
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

fn answer_text(kind: Kind, value: &Value) -> String {
    match (kind, value.as_list()) {
        (Kind::Boolean | Kind::Seen, _) => value.to_string().to_lowercase(),
        (Kind::Multiselect, Some(items)) => sorted(items.iter().map(ToString::to_string)).join(", "),
        _ => value.to_string(),
    }
}

impl Resource for Debconf {
    type Observed = Observed;
    /// The line for `debconf-set-selections`.
    type Plan = String;

    async fn observe(&self, context: &Context) -> Result<Observed> {
        let host = &context.observer;
        check_name("a package", &self.name)?;
        self.question.iter().try_for_each(|question| check_name("a question", question))?;
        let password = async {
            let (Some(question), Some(Kind::Password), Some(value)) =
                (&self.question, self.vtype, &self.value)
            else {
                return Ok(None);
            };
            masker().add(&value.to_string());
            let reply = query(host, tool(["debconf-communicate"]).stdin(format!("GET {question}\n")))
                .await?
                .stdout_text();
            Ok(reply.lines().next().and_then(|line| line.strip_prefix("0 ")).map(str::to_owned))
        };
        let (listing, password) = try_join!(query_text(host, tool(["debconf-show", &self.name])), password)?;
        Ok(Observed { listing, password })
    }

    fn decide(&self, observed: Observed) -> Result<Decision<String>> {
        let all: Map = answers(&observed.listing).map(|(question, answer, _)| (question, answer)).collect();
        let unchanged = Decision::keep(Outcome::ok().with("msg", "").with("current", all.clone()));
        let (question, kind, value) = match (&self.question, self.vtype, &self.value) {
            (None, None, None) => return Ok(unchanged),
            (Some(question), Some(kind), Some(value)) => (question, kind, value),
            _ => return Err(Error::failed("parameters are required together: question, vtype, value")),
        };
        let text = answer_text(kind, value);
        check_one_line("value", &text)?;
        let old = answers(&observed.listing).find(|(known, ..)| known == question);
        let is_right = old.is_some_and(|(_, answer, is_seen)| match kind {
            Kind::Password => observed.password.as_ref() == Some(&text),
            Kind::Seen => is_seen.to_string() == text,
            Kind::Boolean => answer.to_lowercase() == text,
            Kind::Multiselect => {
                sorted(answer.split(',').map(str::trim)) == sorted(text.split(',').map(str::trim))
            }
            _ => answer == text.trim(),
        });
        if is_right {
            return Ok(unchanged);
        }
        let mut previous = if old.is_some() { Map::new() } else { all };
        previous.insert(question, old.map_or("", |(_, answer, _)| answer));
        let mut after = previous.clone();
        after.insert(question, if kind == Kind::Password { "(new password omitted)" } else { &text });
        let current = map! { question => after.get(question) };
        let outcome = Outcome::ok()
            .with_fields(map! { "msg" => "", "current" => current, "previous" => previous.clone() })
            .with_diff(Diff::new("", previous, after));
        Ok(Decision::change(format!("{} {question} {} {text}\n", self.name, kind.as_str()), outcome))
    }

    async fn apply(&self, line: String, call: &Call, _: &mut Outcome) -> Result<()> {
        let command = unattended(["debconf-set-selections"]).args(self.unseen.then_some("-u")).stdin(line);
        when_unlocked(call, command, USUAL_LOCK_TIMEOUT)
            .await?
            .require_success("debconf-set-selections")
            .map(drop)
    }
}

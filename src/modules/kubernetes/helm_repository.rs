//! `kubernetes.core.helm_repository`

use super::chart::mask_url_password;
use super::connection::HelmConnection;
use crate::error::{Context as _, Error, Result};
use crate::kube::{Json, items, text};
use crate::modules::{Call, Context, Decision, Module, Outcome, Place, Resource, arguments, choices};

pub const MODULE: Module = Module::resource::<HelmRepository>(
    "kubernetes.core.helm_repository",
    "Add or remove a Helm chart repository.",
    Place::Controller,
)
.aliases(&["community.kubernetes.helm_repository"]);

choices! { enum State { Present = "present", Absent = "absent" } }

arguments! {
    struct HelmRepository {
        /// The repository's name.
        repo_name: String = aliases(&["name"]),
        /// Its URL.
        repo_url: Option<String> = aliases(&["url"]),
        /// Whether Helm is to know it.
        repo_state: State = default("present").aliases(&["state"]),
        /// For basic authentication.
        repo_username: Option<String> = aliases(&["username"]),
        /// For basic authentication.
        repo_password: Option<String> = secret().aliases(&["password"]),
        /// Also send the credentials to other domains that the index points at.
        pass_credentials: bool = default("false"),
        /// Replace a repository of that name, on every run.
        force_update: bool = default("false").aliases(&["force"]),
        /// Do not check the repository's certificate.
        insecure_skip_tls_verify: bool = default("false").aliases(&["skip_tls_certs_check"]),
        connection: HelmConnection,
    }
}

impl Resource for HelmRepository {
    /// The URL that Helm has under this name.
    type Observed = Option<String>;
    /// Helm's arguments.
    type Plan = Vec<String>;

    async fn observe(&self, context: &Context) -> Result<Option<String>> {
        self.repo_url.iter().for_each(|url| mask_url_password(url));
        let output = self.connection.helm(context)?.run(&["repo", "list", "--output=json"], "").await?;
        if output.stderr.contains("no repositories") {
            return Ok(None);
        }
        let known: Json =
            serde_json::from_str(&output.checked()?.stdout).context("cannot read helm's repositories")?;
        let entry = items(&known, "").iter().find(|entry| entry["name"] == self.repo_name);
        let url = entry.map(|entry| text(entry, "/url").to_owned());
        url.iter().for_each(|url| mask_url_password(url));
        Ok(url)
    }

    fn decide(&self, known: Option<String>) -> Result<Decision<Vec<String>>> {
        let name = &self.repo_name;
        let unchanged = Outcome::ok().with("repo_name", name).with("repo_url", self.repo_url.clone());
        if self.repo_username.is_some() != self.repo_password.is_some() {
            return Err(Error::failed("parameters are required together: repo_username, repo_password"));
        }
        let arguments = match (self.repo_state, &self.repo_url, known) {
            (State::Absent, _, None) => return Ok(Decision::keep(unchanged)),
            (State::Absent, _, Some(_)) => ["repo", "remove", "--", name].map(str::to_owned).into(),
            (State::Present, None, _) => return Err(Error::failed("missing required arguments: repo_url")),
            (State::Present, Some(url), Some(known)) if !self.force_update => {
                if known.trim_end_matches('/') == url.trim_end_matches('/') {
                    return Ok(Decision::keep(unchanged));
                }
                return Err(Error::failed(format!("Helm already has a repository named {name}, at {known}"))
                    .with_hint("set force_update to replace it"));
            }
            (State::Present, Some(url), _) => self.add_arguments(url),
        };
        Ok(Decision::change(arguments, Outcome::ok()))
    }

    async fn apply(&self, arguments: Vec<String>, call: &Call, outcome: &mut Outcome) -> Result<()> {
        let password = self.repo_password.as_deref().unwrap_or_default();
        let output = self.connection.helm(call)?.run(&arguments, password).await?.checked()?;
        outcome.set("command", output.command);
        outcome.set("stdout", output.stdout);
        outcome.set("stderr", output.stderr);
        Ok(())
    }
}

impl HelmRepository {
    fn add_arguments(&self, url: &str) -> Vec<String> {
        let switches = [
            (self.repo_password.is_some(), "--password-stdin"),
            (self.pass_credentials, "--pass-credentials"),
            (self.force_update, "--force-update"),
            (self.insecure_skip_tls_verify, "--insecure-skip-tls-verify"),
        ];
        let mut arguments = vec!["repo".to_owned(), "add".to_owned()];
        arguments.extend(self.repo_username.iter().map(|user| format!("--username={user}")));
        arguments.extend(crate::kube::helm::switches(switches));
        arguments.extend(["--", &self.repo_name, url].map(str::to_owned));
        arguments
    }
}

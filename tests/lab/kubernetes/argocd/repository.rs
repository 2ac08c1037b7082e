//! The site's Git repository, and what Argo CD's repo server renders from it.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::lab::charts::GIT_URL;
use crate::support::{Project, run, tool};

/// A bare repository, which stands for `GIT_URL`.
#[derive(Clone)]
pub struct GitServer(Arc<tempfile::TempDir>);

fn output(command: &mut Command) -> Result<String, String> {
    let done = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if done.status.success() { Ok(text(done.stdout)) } else { Err(text(done.stderr)) }
}

impl GitServer {
    /// An empty one, at which the Git of the site's user finds `GIT_URL`.
    pub fn empty(site: &Project) -> Self {
        let server = Self(Arc::new(tempfile::Builder::new().prefix("rplay-git-").tempdir().unwrap()));
        let script = "git init -q --bare -b main \"$0\" && git config --global \"url.$0.insteadOf\" \"$1\" && \
                      git config --global user.name Lab && git config --global user.email lab@lab.test";
        run(site.command("sh").args(["-c", script]).arg(server.bare()).arg(GIT_URL)).succeeds();
        server
    }

    /// Makes the site a checkout of it, and pushes the site.
    pub fn of(site: &Project) -> Self {
        let server = Self::empty(site);
        let script = "git init -q -b main && git remote add origin \"$0\" && \
                      git config user.name Lab && git config user.email lab@lab.test";
        run(site.command("sh").args(["-c", script]).arg(server.bare())).succeeds();
        server.push(site);
        server
    }

    pub fn push(&self, site: &Project) {
        let script =
            "git add clusters && git commit -q --allow-empty -m Change && git push -q -u origin main";
        run(site.command("sh").args(["-c", script])).succeeds();
    }

    fn bare(&self) -> PathBuf {
        self.0.path().join("site.git")
    }

    /// A chart's version, or a branch's commit.
    pub(super) fn revision(&self, source: &Json) -> Result<String, String> {
        let wanted = source["targetRevision"].as_str().unwrap_or_default();
        if !source["chart"].is_null() {
            return Ok(wanted.to_owned());
        }
        let head = std::fs::read_to_string(self.bare().join("refs/heads").join(wanted));
        match head.ok().filter(|_| source["repoURL"] == GIT_URL) {
            Some(commit) => Ok(commit.trim().to_owned()),
            None => Err(format!("repository not found, or unable to resolve '{wanted}' to a commit SHA")),
        }
    }

    fn export(&self, commit: &str) -> Result<PathBuf, String> {
        let folder = self.0.path().join(commit);
        if std::fs::create_dir(&folder).is_ok() {
            let script = "git --git-dir \"$0\" archive \"$1\" | tar x";
            output(
                Command::new("sh").args(["-c", script]).arg(self.bare()).arg(commit).current_dir(&folder),
            )?;
        }
        Ok(folder)
    }

    /// Hooks are among the objects. As in the real one, a chart cannot look anything up.
    pub(super) fn render(
        &self,
        spec: &Json,
        sources: &[Json],
        revisions: &[String],
    ) -> Result<Vec<Json>, String> {
        let checkout = self.export(revisions.last().unwrap())?;
        let text = |field: &Json| field.as_str().unwrap_or_default().to_owned();
        let (source, helm) = (&sources[0], &sources[0]["helm"]);
        let rendered = if source["chart"].is_null() {
            output(Command::new(tool("kustomize")).arg("build").arg(checkout.join(text(&source["path"]))))?
        } else {
            let mut command = Command::new(crate::support::tools().join("helm3/bin/helm"));
            command.env("HOME", self.0.path()).args(["template", "--include-crds", "--kube-version=1.34.3"]);
            command.args([
                "--version",
                &revisions[0],
                "--namespace",
                &text(&spec["destination"]["namespace"]),
            ]);
            for file in helm["valueFiles"].as_array().into_iter().flatten() {
                command.arg("--values").arg(text(file).replace("$values", checkout.to_str().unwrap()));
            }
            let own = self.0.path().join("values.json");
            std::fs::write(&own, helm["valuesObject"].to_string()).unwrap();
            command.arg("--values").arg(own).arg(text(&helm["releaseName"]));
            let (repository, chart) = (text(&source["repoURL"]), text(&source["chart"]));
            if !repository.trim_start_matches("http://").starts_with("127.") {
                return Err(format!("the lab does not dial {repository}"));
            }
            match repository.contains("://") {
                true => command.args([&chart, "--repo", &repository]),
                false => command.args([&format!("oci://{repository}/{chart}"), "--plain-http"]),
            };
            output(&mut command)?
        };
        let documents = serde_yaml::Deserializer::from_str(&rendered)
            .map(|document| Json::deserialize(document).unwrap());
        let opened = documents.flat_map(|it| {
            if it["kind"] == "List" { it["items"].as_array().unwrap().clone() } else { vec![it] }
        });
        Ok(opened.filter(|object| object["kind"].is_string()).collect())
    }
}

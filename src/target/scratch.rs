//! Where temporary files go. No one folder can be written on every host.

use std::sync::Arc;

use super::request::{Request, random_name, unexpected_reply};
use super::{Command, Observer, Target, TempKind};
use crate::error::{Context, Result};
use crate::gate;

impl Target {
    /// Creates a private file or folder, by default where Python would. The caller removes it.
    pub async fn temp(
        &self,
        kind: TempKind,
        folder: Option<&str>,
        prefix: &str,
        suffix: &str,
    ) -> Result<String> {
        let name = format!("{prefix}{}{suffix}", random_name());
        if let Some(folder) = folder.filter(|folder| !folder.is_empty()) {
            return self.temp_in_first(vec![folder.to_owned()], kind, &name).await;
        }
        let mut folders = Vec::new();
        for variable in ["TMPDIR", "TEMP", "TMP"] {
            folders.extend(self.variable(variable).await?);
        }
        folders.extend(["/tmp", "/var/tmp", "/usr/tmp", &self.login().await?.cwd].map(String::from));
        self.temp_in_first(folders, kind, &name).await
    }

    /// Creates a folder for a task's own files, where Ansible keeps those: under `remote_tmp` or in
    /// the home, and for an unprivileged become user in a folder that all users share.
    pub async fn scratch_folder(&self) -> Result<String> {
        let workplace = &self.address().workplace;
        let shared = match workplace.system_tmpdirs.as_slice() {
            [] => vec!["/var/tmp".to_owned(), "/tmp".to_owned()],
            folders => folders.to_vec(),
        };
        let is_guest = self.route.r#become().is_some_and(|to| to.is_unprivileged());
        let home = Vec::from_iter(self.login().await?.environment.get("HOME").cloned());
        let folders =
            match workplace.remote_tmp.as_deref().map(|folder| (folder, folder.trim_end_matches('/'))) {
                Some((_, folder)) if shared.iter().any(|shared| shared == folder) => vec![folder.to_owned()],
                _ if is_guest => [shared, home].concat(),
                Some((folder, _)) => {
                    vec![self.prepare_as_login(folder).await.context("cannot use remote_tmp")?]
                }
                None => [home, shared].concat(),
            };
        self.temp_in_first(folders, TempKind::Scratch, &format!(".rplay-{}", random_name())).await
    }

    /// Were root to create the folder, the user who logs in could not use it later.
    async fn prepare_as_login(&self, folder: &str) -> Result<String> {
        let login =
            Target(Observer { route: Arc::new(self.route.without_become()), environment: Arc::new([]) });
        let creation = Command::script(r#"umask 77 && mkdir -p -- "$1" && cd -- "$1" && pwd"#)
            .arg(login.expand(folder).await?);
        Ok(login
            .run(creation)
            .await?
            .require_success("mkdir")?
            .stdout_text()
            .trim_end_matches('\n')
            .to_owned())
    }

    /// If the host refuses them all, the first refusal is the error.
    async fn temp_in_first(&self, folders: Vec<String>, kind: TempKind, name: &str) -> Result<String> {
        gate::pass()?;
        let mut refusal = None;
        for folder in folders.into_iter().filter(|folder| !folder.is_empty()) {
            match self.ask_text(Request::Temp { folder, name: name.to_owned(), kind }).await {
                Err(error) if error.os_kind().is_some() => drop(refusal.get_or_insert(error)),
                created => return created?.ok_or_else(unexpected_reply),
            }
        }
        Err(refusal.unwrap_or_else(unexpected_reply))
    }
}

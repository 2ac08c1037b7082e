//! Where a download waits: on the host if that can make the request itself, and otherwise on the controller.

use std::sync::Mutex;

use http::Method;
use tokio::sync::OnceCell;

use super::fetcher::{Fetcher, Program};
use super::{Client, Request, Response, Sink};
use crate::error::{Context as _, Result};
use crate::files::TempFile;
use crate::gate;
use crate::modules::Call;
use crate::modules::files::{paths, scratch};
use crate::sync::lock;
use crate::target::{Content, Links, TempKind, WriteOptions};

pub struct Spool<'a> {
    call: &'a Call,
    /// The folder that the user has chosen.
    parent: Option<String>,
    on_host: OnceCell<String>,
    on_controller: Mutex<Option<TempFile>>,
}

impl<'a> Spool<'a> {
    pub fn new(call: &'a Call, parent: Option<String>) -> Self {
        Self { call, parent, on_host: OnceCell::new(), on_controller: Mutex::default() }
    }

    /// Removes what has been downloaded, whatever became of the work.
    pub async fn close<T>(self, result: Result<T>) -> Result<T> {
        let Some(folder) = self.on_host.get() else { return result };
        scratch::removing(self.call, folder, result).await
    }

    /// The response, of any status, and its body.
    pub async fn receive(&self, client: &Client, request: Request) -> Result<(Response, Content)> {
        let (call, host) = (self.call, &self.call.observer);
        if !host.address().is_local() && request.method != Method::HEAD {
            if let Some(source) = request.file_path() {
                return self.copy(request, source).await;
            }
            if let Some(program) = Program::find(call).await? {
                let path = self.path_on_host().await?;
                let response =
                    client.send_to(host, request, Sink::Host(Fetcher { call, program, path: &path })).await?;
                return Ok((response, Content::HostFile(path)));
            }
        }
        let mut file = super::temp_file()?;
        let (response, path) = (client.send(host, request, &mut file).await?, file.path().to_owned());
        *lock(&self.on_controller) = Some(file);
        Ok((response, Content::LocalFile(path)))
    }

    /// Like [`Self::receive`], but any status other than 200 is an error.
    pub async fn download(&self, client: &Client, request: Request) -> Result<Content> {
        let attempt = request.attempt();
        let (response, content) = self.receive(client, request).await.context(&attempt)?;
        response.require_ok().context(attempt).map(|()| content)
    }

    async fn copy(&self, request: Request, source: String) -> Result<(Response, Content)> {
        let (target, path) = (&self.call.target, self.path_on_host().await?);
        if !target.exists(&source).await? {
            return Err(super::no_such_file(&source));
        }
        gate::aside(target.write(&path, Content::HostFile(source), &WriteOptions::default())).await?;
        let size = target.stat(&path, Links::Keep).await?.unwrap_or_default().size;
        Ok((Response::for_file(request.url, size), Content::HostFile(path)))
    }

    async fn path_on_host(&self) -> Result<String> {
        let target = &self.call.target;
        let create = async || match &self.parent {
            Some(parent) => target.temp(TempKind::Scratch, Some(parent), ".rplay-", "").await,
            None => target.scratch_folder().await,
        };
        Ok(paths::join(self.on_host.get_or_try_init(|| gate::aside(create())).await?, "download"))
    }
}

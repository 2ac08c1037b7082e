//! The connections of one run.

use std::sync::Arc;

use super::request::{Capture, Input, Reply, Request, os_error};
use super::{Address, Become, Command, Login, Observer, Output, Stream, Target, local};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Connections {}

impl Connections {
    pub fn target(
        self: &Arc<Self>,
        address: Address,
        r#become: Option<Become>,
        environment: Vec<(String, String)>,
    ) -> Target {
        let route = Route { address, r#become, turn: tokio::sync::Mutex::new(()) };
        Target(Observer { route: Arc::new(route), environment: environment.into() })
    }

    /// Drops a host's connections, so that the next request logs in afresh.
    pub async fn reset(&self, _address: &Address) {}

    pub async fn close(&self) {}
}

/// The way from one [`Target`] to its host.
pub struct Route {
    address: Address,
    r#become: Option<Become>,
    turn: tokio::sync::Mutex<()>,
}

impl Route {
    pub fn address(&self) -> &Address {
        &self.address
    }

    pub async fn exchange(
        &self,
        request: Request,
        input: Input,
        capture: Capture,
    ) -> Result<(Reply, Capture)> {
        if !self.address.is_local() || self.r#become.as_ref().is_some_and(|to| !local::is_user(&to.user)) {
            return Err(Error::unreachable("only local connections are supported"));
        }
        let _turn = self.turn.lock().await;
        let folder = match &self.address.transport {
            super::Transport::Local { folder } => folder.as_deref(),
            super::Transport::Ssh(_) => None,
        };
        local::perform(request, input, capture, folder).await
    }

    pub async fn login(&self) -> Result<Arc<Login>> {
        Ok(local::login())
    }

    pub async fn connect(&self, host: &str, port: u16) -> Result<Stream> {
        Ok(Box::new(tokio::net::TcpStream::connect((host, port)).await.map_err(os_error)?))
    }

    pub async fn raw(&self, line: &str) -> Result<Output> {
        let request = Request::Run { command: Command::script(line), guard: Default::default() };
        match self.exchange(request, Input::None, Capture::default()).await? {
            (Reply::Exited(rc), capture) => Ok(capture.into_output(rc)),
            _ => Err(super::request::unexpected_reply()),
        }
    }

    pub async fn reset(&self) {}
}

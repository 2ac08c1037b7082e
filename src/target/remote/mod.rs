//! The primitives carried out by an agent: a loop, in Python or `sh`, at the far end of a session.

mod escalation;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod python;
mod reader;
mod refusal;
mod relay;
mod shell;
mod shell_reply;
mod start;
mod worker;

use tokio::io::AsyncRead;

pub use relay::relay;
pub use start::Recipe;
pub use worker::Worker;

use super::request::{Capture, Input, Reply, Request};
use crate::error::{Context, Result};

/// The language that an agent speaks.
enum Dialect {
    Python,
    Shell { mark: String },
}

/// A request ready to send.
struct Message {
    head: Vec<u8>,
    body: Option<Body>,
    /// The agent must ask for the body, and must have answered before anything else is sent.
    in_lockstep: bool,
}

struct Body {
    reader: Box<dyn AsyncRead + Send + Unpin>,
    size: u64,
}

impl Body {
    fn new(input: Input) -> Result<Option<Self>> {
        Ok(match input {
            Input::None => None,
            Input::Bytes(bytes) => {
                Some(Self { size: bytes.len() as u64, reader: Box::new(std::io::Cursor::new(bytes)) })
            }
            Input::File(file) => {
                let size = file.metadata().context("cannot read the source")?.len();
                Some(Self { size, reader: Box::new(tokio::fs::File::from_std(file)) })
            }
        })
    }
}

/// The host's answer to one request. The outer `Result` around it is the fate of the session.
type Answer = Result<Reply>;

impl Dialect {
    fn encode(&self, request: &Request, input: Input) -> Result<Message> {
        match self {
            Self::Python => python::encode(request, input),
            Self::Shell { .. } => shell::encode(request, input),
        }
    }

    /// Calls `go_ahead` if the agent asks for the request's body.
    async fn read_answer(
        &self,
        reader: &mut reader::Reader,
        request: &Request,
        capture: &mut Capture,
        go_ahead: impl FnMut(),
    ) -> Result<Answer> {
        match self {
            Self::Python => python::read_answer(reader, capture).await,
            Self::Shell { mark } => shell_reply::read_answer(reader, mark, request, capture, go_ahead).await,
        }
    }
}

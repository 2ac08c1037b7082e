//! An agent's output as a stream of bytes.

use std::time::Duration;

use bytes::BytesMut;

use crate::error::{Error, Result};
use crate::target::session::{Event, Events};

pub struct Reader {
    events: Events,
    /// What has arrived and is not yet used.
    pub buffer: BytesMut,
}

impl Reader {
    pub fn new(events: Events, buffer: BytesMut) -> Self {
        Self { events, buffer }
    }

    /// Waits for more bytes. Safe to cancel.
    pub async fn fill(&mut self) -> Result<()> {
        loop {
            match self.events.next().await? {
                // Otherwise every connection would keep room for the largest reply that it has had.
                Event::Stdout(bytes) if self.buffer.is_empty() => {
                    self.buffer = bytes.into();
                    return Ok(());
                }
                Event::Stdout(bytes) => {
                    self.buffer.extend_from_slice(&bytes);
                    return Ok(());
                }
                Event::Stderr(_) => {}
                Event::Exited(code) => {
                    let complaint = self.events.complaint();
                    // The `sh` agent's own code is hidden behind its guardian's.
                    let code = if code == 0 { String::new() } else { format!(" with code {code}") };
                    let message = format!("rplay's agent on the host ended{code} {complaint}");
                    break Err(Error::unreachable(message.trim_end()));
                }
            }
        }
    }

    pub async fn fill_to(&mut self, length: usize) -> Result<()> {
        while self.buffer.len() < length {
            self.fill().await?;
        }
        Ok(())
    }
}

pub fn garbled() -> Error {
    Error::unreachable("the host sent a garbled reply")
        .with_hint("check that no login script leaves a program running that prints")
}

pub fn overdue(limit: Duration) -> Error {
    Error::unreachable(format!("the host did not answer within {} seconds", limit.as_secs()))
}

pub fn find(haystack: &[u8], needle: &str) -> Option<usize> {
    haystack.windows(needle.len()).position(|window| window == needle.as_bytes())
}

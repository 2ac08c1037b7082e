//! Speaks to the Python agent. `agent.py` describes the format.

use bytes::Buf;
use serde::Serialize;

use super::reader::{Reader, garbled};
use super::refusal::refusal;
use super::{Answer, Body, Message};
use crate::error::{Context, Result};
use crate::target::OutputStream;
use crate::target::request::{Capture, Input, MAX_CAPTURED_BYTES, Request};

const HEADER_BYTES: usize = 5;
/// The agent sends output in far smaller frames.
const MAX_OUTPUT_FRAME_BYTES: usize = 1 << 20;

#[derive(Serialize)]
struct Envelope<'a> {
    #[serde(flatten)]
    request: &'a Request,
    size: u64,
}

pub fn encode(request: &Request, input: Input) -> Result<Message> {
    let body = Body::new(input)?.filter(|body| body.size > 0);
    let envelope = Envelope { request, size: body.as_ref().map_or(0, |body| body.size) };
    let mut head = serde_json::to_vec(&envelope).context("cannot encode the request")?;
    head.push(b'\n');
    Ok(Message { head, body, in_lockstep: false })
}

pub async fn read_answer(reader: &mut Reader, capture: &mut Capture) -> Result<Answer> {
    loop {
        reader.fill_to(HEADER_BYTES).await?;
        let (kind, length) = (reader.buffer.get_u8(), reader.buffer.get_u32() as usize);
        match (kind, length) {
            (b'o' | b'e', 1..=MAX_OUTPUT_FRAME_BYTES) | (b's', 0) | (b'r' | b'x', ..=MAX_CAPTURED_BYTES) => {}
            _ => return Err(garbled()),
        }
        reader.fill_to(length).await?;
        let payload = reader.buffer.split_to(length);
        match kind {
            b'o' => capture.accept(OutputStream::Stdout, &payload)?,
            b'e' => capture.accept(OutputStream::Stderr, &payload)?,
            b's' => capture.outdates_logins = true,
            b'x' => return Ok(Err(refusal(&payload))),
            // File names need not be UTF-8.
            _ => {
                return serde_json::from_str(&String::from_utf8_lossy(&payload))
                    .map(Ok)
                    .map_err(|_| garbled());
            }
        }
    }
}

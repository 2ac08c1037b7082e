//! A running command's output, passed on in whole lines so that no secret is split past the masker.

use std::sync::{Arc, Mutex};

use crate::engine::{Event, Events};
use crate::modules::OutputSink;
use crate::sync::lock;
use crate::target::OutputStream;

/// A longer line is not shown. The task's result still holds it.
const LONGEST_LINE: usize = 16 << 10;

pub fn by_line(events: Events, host: Arc<str>) -> OutputSink {
    let unfinished = Mutex::new([Vec::new(), Vec::new()]);
    Arc::new(move |stream, bytes| {
        let line = &mut lock(&unfinished)[usize::from(stream == OutputStream::Stderr)];
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            if line.len() <= LONGEST_LINE {
                line.extend(piece);
            }
            if matches!(piece.last(), Some(b'\n' | b'\r')) {
                let text = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
                if !text.is_empty() && line.len() <= LONGEST_LINE {
                    events.emit(Event::Output { host: host.clone(), line: text });
                }
                line.clear();
            }
        }
    })
}

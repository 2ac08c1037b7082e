//! The fuzz target for what the two agents answer.

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;

use super::Dialect;
use super::reader::Reader;
use crate::error::ErrorKind;
use crate::target::request::{Capture, Request};
use crate::target::session::Events;
use crate::target::{Algorithm, Command, Guard, Links};

/// The first byte picks the agent and the request, and the rest is the agent's output.
/// How that output is cut into packets makes no difference.
pub fn wire(input: &[u8]) {
    let Some((&choice, output)) = input.split_first() else { return };
    let dialect = if choice < 128 { Dialect::Shell { mark: "\x1emark".to_owned() } } else { Dialect::Python };
    let request = request(choice % 16);
    let whole = read(&dialect, &request, output, usize::MAX);
    for packet_bytes in [1, 7] {
        assert_eq!(read(&dialect, &request, output, packet_bytes), whole);
    }
}

fn request(choice: u8) -> Request {
    let path = "/file".to_owned();
    match choice {
        0 => Request::Login,
        1 => Request::Stat { path, links: Links::Keep },
        2 => Request::Read { path },
        3 => Request::Hash { path, algorithm: Algorithm::Sha256 },
        4 => Request::List { path, depth: 2, links: Links::Keep },
        5 => Request::Glob { pattern: path },
        6 => Request::ReadGlob { pattern: path },
        7 => Request::Filesystem { path },
        8 => Request::User { name: path },
        9 => Request::Group { name: path },
        10 => Request::Realpath { path },
        11 => Request::Remove { path },
        _ => Request::Run { command: Command::new("true").into(), guard: Guard::default() },
    }
}

/// Every answer up to the end of the session, which must make the host unreachable.
fn read(dialect: &Dialect, request: &Request, output: &[u8], packet_bytes: usize) -> Vec<String> {
    let packets = output.chunks(packet_bytes).map(Bytes::copy_from_slice).collect();
    let mut reader = Reader::new(Events::recorded(packets), BytesMut::new());
    let mut answers = Vec::new();
    loop {
        let mut capture = Capture::default();
        let answer = dialect.read_answer(&mut reader, request, &mut capture, || ()).now_or_never();
        match answer.expect("all the output has arrived") {
            Ok(answer) => answers.push(format!("{answer:?} {:?} {:?}", capture.stdout, capture.stderr)),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unreachable);
                return answers;
            }
        }
    }
}

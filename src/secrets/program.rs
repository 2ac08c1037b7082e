//! Runs the programs that supply inputs: password scripts, inventory scripts and `sops`.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crate::error::{Context, Error, Result};
use crate::files::MAX_TEXT_BYTES;

/// Long enough for somebody to unlock a password manager or touch a key.
const PATIENCE: Duration = Duration::from_secs(600);

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Returns what `command` prints. A failure quotes its standard error, never its output.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    ask(command.stdin(Stdio::null()).stderr(Stdio::piped()))
}

/// Like [`output`], but the program shares our standard input and error, so it can ask questions.
pub fn ask(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot run {name}"))?;
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let deadline = Instant::now() + PATIENCE;
    let output = stdout.recv_timeout(PATIENCE).ok();
    let too_long = output.as_ref().is_some_and(|output| output.len() as u64 > MAX_TEXT_BYTES);
    let mut status = None;
    while status.is_none() && !too_long && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
        status = child.try_wait().with_context(|| format!("cannot wait for {name}"))?;
    }
    let problem = match (output, status) {
        (Some(output), Some(status)) if status.success() => return Ok(output),
        (_, Some(status)) => {
            let complaint = stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
            format!("failed ({status}) {}", String::from_utf8_lossy(&complaint))
        }
        _ if too_long => format!("printed more than {} MiB", MAX_TEXT_BYTES >> 20),
        _ => format!("did not finish within {} seconds", PATIENCE.as_secs()),
    };
    let _ = child.kill().and_then(|()| child.wait());
    Err(Error::failed(format!("{name} {}", problem.trim_end())))
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    if let Some(stream) = stream {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            if stream.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).is_ok() {
                let _ = sender.send(bytes);
            }
        });
    }
    receiver
}

//! Asks the user for a line of text, such as a password.

use std::fs::File;
use std::io::{self, Read, Write};

use rustix::process::{Signal, getpid, kill_process};
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

use crate::error::{Context, Error, Result};

const CONTROL_C: u8 = 3;

/// Shows `prompt` and reads a line with echo off. Without a terminal, it reads standard input.
pub fn hidden(prompt: &str) -> Result<String> {
    let _terminal = crate::terminal::hold();
    let answer = match File::options().read(true).write(true).open("/dev/tty") {
        Ok(terminal) => from_terminal(&terminal, prompt),
        Err(_) => from_standard_input(prompt),
    };
    as_text(answer, prompt)
}

/// Shows `prompt` and reads a line from standard input.
pub fn visible(prompt: &str) -> Result<String> {
    let _terminal = crate::terminal::hold();
    as_text(write!(io::stderr(), "{prompt}").and_then(|()| read_line(io::stdin())), prompt)
}

fn as_text(answer: io::Result<Vec<u8>>, prompt: &str) -> Result<String> {
    let question = prompt.trim_end_matches([':', ' ']);
    let line = answer.with_context(|| format!("cannot read the answer to '{question}'"))?;
    if line.is_empty() {
        return Err(Error::usage(format!("the input ended before an answer to '{question}'")));
    }
    let line = String::from_utf8(line).map_err(|_| Error::usage("the answer is not valid UTF-8"))?;
    Ok(line.trim_end_matches(['\r', '\n']).to_owned())
}

fn from_terminal(mut terminal: &File, prompt: &str) -> io::Result<Vec<u8>> {
    let original = tcgetattr(terminal)?;
    let mut quiet = original.clone();
    // Ctrl-C ends the line instead of the process, so that echo is back on before it takes effect.
    quiet.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
    quiet.special_codes[SpecialCodeIndex::VEOL] = CONTROL_C;
    tcsetattr(terminal, OptionalActions::Drain, &quiet)?;
    let line = terminal.write_all(prompt.as_bytes()).and_then(|()| read_line(terminal));
    tcsetattr(terminal, OptionalActions::Drain, &original)?;
    terminal.write_all(b"\n")?;
    if line.as_ref().is_ok_and(|line| line.last() == Some(&CONTROL_C)) {
        kill_process(getpid(), Signal::INT)?;
        return Err(io::ErrorKind::Interrupted.into());
    }
    line
}

fn from_standard_input(prompt: &str) -> io::Result<Vec<u8>> {
    writeln!(io::stderr(), "{prompt}")?;
    read_line(io::stdin())
}

/// Reads a byte at a time, to leave the next answer where it is.
fn read_line(mut input: impl Read) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    let mut byte = [0];
    while !matches!(line.last(), Some(&(b'\n' | CONTROL_C))) && input.read(&mut byte)? == 1 {
        line.extend(byte);
    }
    Ok(line)
}

/// Asks without holding up the run's other work.
pub async fn ask(prompt: String, echo: bool) -> Result<String> {
    let answer = tokio::task::spawn_blocking(move || if echo { visible(&prompt) } else { hidden(&prompt) });
    answer.await.context("cannot read the answer")?
}

//! Turns a request into a call of one of the functions in `agent.sh`.

use std::fmt::Write;
use std::path::Path;

use super::{Body, Message};
use crate::error::{Error, Result};
use crate::target::request::{Input, Request};
use crate::target::{Command, Guard, Inherit, Links, TempKind, quote, quote_all};

/// Larger content is sent as it is, at the price of one more round trip.
const MAX_INLINE_BYTES: usize = 128 << 10;

pub fn encode(request: &Request, input: Input) -> Result<Message> {
    let mut request = request.clone();
    // Starting relative paths with "./" keeps the tools from taking them for options.
    request.anchor(Path::new("."));
    let (inline, body) = match input {
        Input::Bytes(bytes) if bytes.len() <= MAX_INLINE_BYTES || matches!(request, Request::Run { .. }) => {
            (bytes, None)
        }
        input => (Vec::new(), Body::new(input)?),
    };
    let (definitions, call) = call(&request, body.as_ref())?;
    // The braces keep the shell from running a line that a lost connection has cut short.
    let line = format!("{{ rp_input='{}'; {definitions} rp {call}; }}\n", printf_format(&inline));
    if line.contains('\0') {
        return Err(Error::failed("a path or an argument holds a NUL character"));
    }
    Ok(Message { head: line.into(), in_lockstep: body.is_some(), body })
}

/// The functions that a request defines, and the one that it calls.
fn call(request: &Request, body: Option<&Body>) -> Result<(String, String)> {
    let when = |condition: bool, word| if condition { word } else { "" };
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let call = match request {
        Request::Login => "rp_login".to_owned(),
        Request::Quit => return Ok(("exit;".to_owned(), ":".to_owned())),
        Request::Bounded { .. } | Request::Fork { .. } => {
            return Err(Error::failed("that needs Python").with_os_kind(std::io::ErrorKind::Unsupported));
        }
        Request::Stat { path, links } => quote_all(["rp_look", path, when(*links == Links::Follow, "-L")]),
        Request::Realpath { path } => quote_all(["rp_realpath", path]),
        Request::Read { path } => quote_all(["rp_read", path]),
        Request::Hash { path, algorithm } => quote_all(["rp_hash", path, algorithm.name()]),
        Request::List { path, .. } if path.is_empty() => quote_all(["stat", path]),
        Request::List { path, depth, links } => {
            quote_all(["rp_list", path, &depth.to_string(), when(*links == Links::Follow, "follow")])
        }
        Request::Glob { pattern } => quote_all(["rp_glob", pattern]),
        Request::ReadGlob { pattern } => quote_all(["rp_read_glob", pattern]),
        Request::Filesystem { path } => quote_all(["rp_filesystem", path]),
        Request::FindProgram { candidates } => format!("rp_find_program {}", quote_all(candidates)),
        Request::User { name } => quote_all(["rp_look_up", "passwd", name]),
        Request::Group { name } => quote_all(["rp_look_up", "group", name]),
        Request::Rename { path, to } => quote_all(["rp_rename", path, to]),
        Request::Mkdir { path, parents } => quote_all(["mkdir", if *parents { "-p" } else { "--" }, path]),
        Request::Link { path, staging, to, hard } => {
            quote_all(["rp_link", path, staging, to, when(!hard, "-s")])
        }
        Request::Chmod { path, mode } => quote_all(["rp_chmod", path, &format!("{mode:o}")]),
        Request::Chown { path, owner, group, links } => {
            quote_all(["rp_chown", path, &text(owner), &text(group), when(*links == Links::Keep, "-h")])
        }
        Request::SetTimes { path, atime, mtime } => {
            quote_all(["rp_set_times", path, &format!("{atime:.6}"), &format!("{mtime:.6}")])
        }
        Request::Remove { path } => quote_all(["rm", "-rf", path]),
        Request::Temp { folder, name, kind } => {
            let path = Path::new(folder).join(name);
            let kind = match kind {
                TempKind::File => "file",
                TempKind::Directory => "directory",
                TempKind::Scratch => "scratch",
            };
            quote_all(["rp_temp", &path.to_string_lossy(), kind])
        }
        Request::Run { command, guard } => {
            return Ok((
                environment(command)?,
                format!("{} {}", run(command, guard), quote_all(&command.argv)),
            ));
        }
        Request::Write { path, staging, source, options, validate } => {
            let content = match (source, body) {
                (Some(source), _) => quote_all(["rp_from_file", source]),
                (None, Some(body)) => format!("rp_from_line {}", body.size),
                (None, None) => "rp_from_input".to_owned(),
            };
            let call = quote_all([
                "rp_write",
                path,
                staging,
                &options.mode.map(|mode| format!("{mode:o}")).unwrap_or_default(),
                &text(&options.owner),
                &text(&options.group),
                when(options.links == Links::Follow, "follow"),
                &[
                    when(options.unsafe_writes, "unsafe_writes"),
                    when(options.in_place, "in_place"),
                    when(options.drops_capabilities, "drops_capabilities"),
                    when(options.takes_default_acl, "takes_default_acl"),
                ]
                .concat(),
                match options.inherit {
                    Inherit::Old => "old",
                    Inherit::Nothing => "nothing",
                    Inherit::Source => "source",
                },
            ]);
            return Ok((validation(validate.as_deref())?, format!("{call} {content}")));
        }
    };
    Ok((String::new(), call))
}

/// The call of `rp_run`, up to the program.
fn run(command: &Command, guard: &Guard) -> String {
    let seconds = command.deadline.map(|limit| limit.as_secs_f64().ceil().to_string());
    let options = [&command.cwd, &guard.creates, &guard.removes, &seconds];
    let function = if command.is_beside { "rp_query" } else { "rp_run" };
    format!("{function} {}", quote_all(options.map(|option| option.as_deref().unwrap_or(""))))
}

fn environment(command: &Command) -> Result<String> {
    let mut exports = String::new();
    for (name, value) in &command.env {
        let is_identifier = !name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_identifier {
            return Err(Error::failed(format!("sh cannot set the environment variable '{name}'")));
        }
        exports += &format!("export {name}={}; ", quote(value));
    }
    Ok(format!("rp_environment() {{ {exports}:; }};"))
}

fn validation(command: Option<&Command>) -> Result<String> {
    let Some(command) = command else { return Ok("rp_validate() { :; };".to_owned()) };
    let word = |word: &String| word.split("%s").map(quote).collect::<Vec<_>>().join("\"$rp_staged\"");
    let argv = command.argv.iter().map(word).collect::<Vec<_>>().join(" ");
    let run = run(command, &Guard::default());
    Ok(format!("{} rp_validate() {{ rp_input=''; {run} {argv}; }};", environment(command)?))
}

/// A format, safe between single quotes, from which the shell's own `printf` makes these bytes.
fn printf_format(bytes: &[u8]) -> String {
    let mut format = String::with_capacity(bytes.len());
    for &byte in bytes {
        let is_plain = matches!(byte, b' '..=b'~' | b'\n') && !b"'%\\".contains(&byte);
        if is_plain && !(byte == b'-' && format.is_empty()) {
            format.push(byte.into());
        } else {
            let _ = write!(format, "\\{byte:03o}");
        }
    }
    format
}

//! Reads what the `sh` agent answers. `agent.sh` describes the format.

use std::io::ErrorKind;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Buf;

use super::Answer;
use super::reader::{Reader, garbled};
use super::refusal::refusal;
use crate::error::Result;
use crate::target::request::{Capture, MAX_CAPTURED_BYTES, Reply, Request};
use crate::target::{Entry, Filesystem, Login, OutputStream, Stat, Uname, User};

/// `base64` breaks its lines at 76 characters.
const MAX_ERROR_LINE_BYTES: usize = 128;

pub async fn read_answer(
    reader: &mut Reader,
    mark: &str,
    request: &Request,
    capture: &mut Capture,
    mut go_ahead: impl FnMut(),
) -> Result<Answer> {
    // A failure's reason is the last field.
    let (mut fields, mut failed, mut held) = (Vec::<Vec<u8>>::new(), false, 0);
    loop {
        let length = unmarked_length(&reader.buffer, mark.as_bytes());
        let bytes = reader.buffer.split_to(length);
        match fields.last_mut() {
            Some(field) => {
                field.extend_from_slice(&bytes);
                held += length;
            }
            None if length > 0 => capture.accept(OutputStream::Stdout, &bytes)?,
            None => {}
        }
        if held + fields.len() * size_of::<Vec<u8>>() > MAX_CAPTURED_BYTES {
            return Err(garbled());
        }
        let Some(&letter) = reader.buffer.get(mark.len()) else {
            reader.fill().await?;
            continue;
        };
        reader.buffer.advance(mark.len() + 1);
        match letter {
            b'f' | b'x' => {
                fields.push(Vec::new());
                failed = letter == b'x';
            }
            b'e' => capture.accept(OutputStream::Stderr, &read_error_line(reader).await?)?,
            b'g' => go_ahead(),
            b'b' => {}
            b's' => capture.outdates_logins = true,
            b'z' => break,
            _ => return Err(garbled()),
        }
    }
    if failed {
        let error = refusal(&fields.pop().unwrap_or_default());
        let absent = matches!(error.os_kind(), Some(ErrorKind::NotFound | ErrorKind::NotADirectory));
        return Ok(match request {
            Request::Stat { .. } | Request::Read { .. } | Request::List { .. } if absent => {
                Ok(Reply::Missing)
            }
            Request::Remove { .. } if error.os_kind() == Some(ErrorKind::NotADirectory) => Ok(Reply::Done),
            _ => Err(error),
        });
    }
    let fields: Vec<String> =
        fields.iter().map(|field| String::from_utf8_lossy(field).into_owned()).collect();
    interpret(request, fields).map(Ok).ok_or_else(garbled)
}

/// How many bytes come before the first mark, or before what may prove to be the start of one.
fn unmarked_length(bytes: &[u8], mark: &[u8]) -> usize {
    let begins_mark = |&at: &usize| bytes[at] == mark[0] && bytes[at..].iter().zip(mark).all(|(a, b)| a == b);
    (0..bytes.len()).find(begins_mark).unwrap_or(bytes.len())
}

async fn read_error_line(reader: &mut Reader) -> Result<Vec<u8>> {
    loop {
        match reader.buffer.iter().take(MAX_ERROR_LINE_BYTES).position(|&byte| byte == b'\n') {
            Some(end) => {
                return BASE64_STANDARD
                    .decode(&reader.buffer.split_to(end + 1)[..end])
                    .map_err(|_| garbled());
            }
            None if reader.buffer.len() >= MAX_ERROR_LINE_BYTES => return Err(garbled()),
            None => reader.fill().await?,
        }
    }
}

fn interpret(request: &Request, fields: Vec<String>) -> Option<Reply> {
    Some(match (request, fields.as_slice()) {
        (Request::Login, fields) => Reply::Login(login(fields)?),
        (Request::Stat { .. }, fields) => Reply::Stat(stat(fields)?),
        (Request::Glob { .. }, _) => Reply::Texts(fields),
        (Request::List { .. }, fields) => {
            // A file that vanished during the listing has a name and nothing else.
            let present = fields.chunks(4).filter(|entry| entry.get(1).is_none_or(|line| !line.is_empty()));
            let entries =
                present.map(|entry| Some(Entry { path: entry[0].clone(), stat: stat(&entry[1..])? }));
            Reply::Entries(entries.collect::<Option<_>>()?)
        }
        (Request::ReadGlob { .. }, fields) => {
            let read = fields.chunks_exact(3).filter(|file| file[2] == "read");
            Reply::Files(read.map(|file| (file[0].clone(), file[1].clone())).collect())
        }
        (
            Request::Hash { .. } | Request::FindProgram { .. } | Request::User { .. } | Request::Group { .. },
            [],
        ) => Reply::Missing,
        (Request::Hash { .. }, [line]) => Reply::Text(line.split(' ').next()?.to_owned()),
        (Request::Realpath { .. } | Request::FindProgram { .. } | Request::Temp { .. }, [text]) => {
            Reply::Text(text.clone())
        }
        (Request::User { .. }, [entry]) => Reply::User(User::from_entry(entry)?),
        (Request::Group { .. }, [entry]) => Reply::Id(entry.split(':').nth(2)?.parse().ok()?),
        (Request::Filesystem { .. }, [line]) => {
            let numbers: Vec<u64> =
                line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>()?;
            let [block_size, fragment_size, blocks, blocks_available, inodes, inodes_available] = numbers[..]
            else {
                return None;
            };
            Reply::Filesystem(Filesystem {
                block_size,
                fragment_size,
                blocks,
                blocks_available,
                inodes,
                inodes_available,
            })
        }
        (Request::Run { .. } | Request::Write { .. }, [outcome]) => match outcome.as_str() {
            "already_created" => Reply::AlreadyCreated,
            "already_removed" => Reply::AlreadyRemoved,
            "timed_out" => Reply::TimedOut,
            code => Reply::Exited(code.parse().ok()?),
        },
        (_, []) => Reply::Done,
        _ => return None,
    })
}

fn login(fields: &[String]) -> Option<Login> {
    let [uid, gid, umask, cwd, uname, version, environment] = fields else { return None };
    let mut uname = uname.split_whitespace().map(str::to_owned);
    let variables = environment.split('\0').filter_map(|variable| variable.split_once('='));
    Some(Login {
        uid: uid.trim().parse().ok()?,
        gid: gid.trim().parse().ok()?,
        umask: u32::from_str_radix(umask.trim(), 8).ok()?,
        cwd: cwd.clone(),
        environment: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        uname: Uname {
            system: uname.next()?,
            node: uname.next()?,
            release: uname.next()?,
            machine: uname.next()?,
            version: version.trim().to_owned(),
        },
    })
}

fn stat(fields: &[String]) -> Option<Stat> {
    let [line, link, access] = fields else { return None };
    let [numbers, accessed, modified, changed, owner, group] =
        line.trim_end().split('|').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let [mode, uid, gid, size, inode, device, major, minor, nlink, blocks, block_size, atime, mtime, ctime] =
        numbers.split(' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    // Only the written form of a time has its fraction on every `stat`.
    let time = |seconds: &str, written: &str| {
        let digits = written.split_once('.').and_then(|(_, rest)| rest.split(' ').next()).unwrap_or("0");
        Some(seconds.parse::<f64>().ok()? + format!("0.{digits}").parse::<f64>().ok()?)
    };
    let name = |name: &str| (name != "UNKNOWN").then(|| name.to_owned());
    let [major, minor] = [major, minor].map(|hex| u32::from_str_radix(hex, 16).ok().map(u64::from));
    let (major, minor) = (major?, minor?);
    Some(Stat {
        raw_mode: u32::from_str_radix(mode, 16).ok()?,
        uid: uid.parse().ok()?,
        gid: gid.parse().ok()?,
        owner: name(owner),
        group: name(group),
        size: size.parse().ok()?,
        inode: inode.parse().ok()?,
        device: device.parse().ok()?,
        // As Linux packs a device's two numbers.
        rdev: (major & !0xfff) << 32 | (major & 0xfff) << 8 | (minor & !0xff) << 12 | minor & 0xff,
        nlink: nlink.parse().ok()?,
        blocks: blocks.parse().ok()?,
        block_size: block_size.parse().ok()?,
        atime: time(atime, accessed)?,
        mtime: time(mtime, modified)?,
        ctime: time(ctime, changed)?,
        link_target: link.strip_suffix('\n').map(str::to_owned),
        readable: access.contains('r'),
        writable: access.contains('w'),
        executable: access.contains('x'),
    })
}

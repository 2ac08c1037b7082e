//! Starts an agent. Unless a password or a terminal is involved, that takes one round trip.

use std::io::Read;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::{Buf, BytesMut};
use flate2::Compression;
use flate2::read::ZlibEncoder;
use tokio::io::AsyncWriteExt;

use super::Dialect;
use super::escalation::{self, Dialogue};
use super::reader::{Reader, find, garbled, overdue};
use crate::error::{Error, Result};
use crate::target::link::Link;
use crate::target::request::{Capture, Reply, Request, random_name};
use crate::target::session::{Event, Session, Writer, printable};
use crate::target::{Become, Login, quote, quote_all};

/// Runs the first line of input that is meant for it, and reads no further.
///
/// This passes through the login shell, so it has nothing that csh or fish treat specially between
/// single quotes. `sudo -i` would expand variables without braces. The two spaces keep a message
/// that repeats this command from looking like its output.
const LOADER: &str = "echo rplay  ready; while read -r rplay_key rplay_line; do \
    case ${rplay_key} in rplay-run) eval \"${rplay_line}\"; exit;; esac; done";
/// The `sh` agent, with its guardian on descriptor 9 and out of reach of a signal to its process group.
const GUARDED_SHELL: &str = "{ /bin/sh -s 9>&1 >&8 8>&- | setsid /bin/sh -s >/dev/null 2>&1 8>&-; } 8>&1";
const READY: &str = "rplay ready";
const PYTHONS: [&str; 3] = ["python3", "/usr/bin/python3", "/usr/local/bin/python3"];
/// How much a login may print before the agent starts.
const MAX_NOISE_BYTES: usize = 256 << 10;

pub struct Agent {
    pub dialect: Dialect,
    pub input: Writer,
    pub reader: Reader,
    pub login: Arc<Login>,
}

/// A shell that has run a script up to one of the expected greetings.
pub struct Greeted {
    pub session: Session,
    pub greeting: &'static str,
    /// What followed the greeting.
    pub rest: BytesMut,
}

pub enum Launch {
    Greeted(Box<Greeted>),
    NeedsTerminal,
    /// The shell started, and the script ended with this complaint.
    Ended(String),
}

/// What an agent is started with.
#[derive(Clone, Default, PartialEq)]
pub struct Recipe {
    pub r#become: Option<Become>,
    pub python: Option<String>,
    /// A shell to start it through, whose start-up files may set its environment.
    pub shell: Vec<String>,
}

pub async fn start(link: &Link, recipe: &Recipe) -> Result<Agent> {
    let login_user = link.login_user().await?;
    // The ssh configuration may name the user. Escalating to them matters only with options.
    let has_options = |to: &Become| to.allows_same_user || to.flags.is_some() || to.folder.is_some();
    let to = recipe.r#become.as_ref().filter(|to| Some(&to.user) != login_user.as_ref() || has_options(to));
    let mut terminal = to.is_some_and(escalation::needs_terminal);
    let mut pythons = recipe.python.as_deref().map_or(PYTHONS.to_vec(), |python| vec![python]);
    let mark = format!("\x1e{}", random_name());
    let Greeted { session, greeting, rest } = loop {
        let script = bootstrap(&pythons, &mark, terminal);
        match launch(link, to, &recipe.shell, terminal, &script, &["rplay python\n", "rplay sh\n"]).await? {
            Launch::Greeted(greeted) => break *greeted,
            Launch::NeedsTerminal => terminal = true,
            Launch::Ended(complaint) if pythons.is_empty() => {
                return Err(Error::unreachable(format!("cannot start a shell on the host: {complaint}")));
            }
            Launch::Ended(complaint) => {
                tracing::debug!(host = link.address().name, complaint, "Python is unfit; using sh");
                pythons.clear();
            }
        }
    };
    let dialect = if greeting.contains("python") { Dialect::Python } else { Dialect::Shell { mark } };
    let mut reader = Reader::new(session.events, rest);
    let mut capture = Capture::default();
    let answer = dialect.read_answer(&mut reader, &Request::Login, &mut capture, || ());
    match tokio::time::timeout(link.patience(), answer).await.map_err(|_| overdue(link.patience()))??? {
        Reply::Login(login) => Ok(Agent { dialect, input: session.input, reader, login: Arc::new(login) }),
        _ => Err(garbled()),
    }
}

/// A line that picks the interpreter, followed by both agents. To `sh` the Python agent is a
/// comment, and Python reads past the `sh` agent.
fn bootstrap(pythons: &[&str], mark: &str, terminal: bool) -> String {
    static PYTHON_AGENT: LazyLock<String> =
        LazyLock::new(|| BASE64_STANDARD.encode(deflate(&compact(include_str!("agent.py")))));
    static SHELL_AGENT: LazyLock<String> = LazyLock::new(|| compact(include_str!("agent.sh")));
    let shell_agent = format!("rp_mark={}\n{}", quote(mark), *SHELL_AGENT);
    let loader = format!(
        "import sys,binascii,zlib;i=sys.stdin.buffer;s=i.readline();i.read({});exec(zlib.decompress(binascii.a2b_base64(s))) # rplay",
        shell_agent.len()
    );
    // Another user may have no access to the login's home.
    let mut line = "[ -r . ] && [ -x . ] || cd 2>/dev/null || cd /; ".to_owned();
    for python in pythons {
        // A setting such as "/usr/bin/env python3" has several words.
        let words: Vec<&str> =
            python.split_whitespace().chain(["-I", "-S", "-X", "utf8", "-c", &loader]).collect();
        line += &format!("[ -x \"$(command -v {})\" ] && exec {}; ", quote(words[0]), quote_all(&words));
    }
    // A shell that reads a terminal would be interactive.
    let shell =
        if terminal { format!("cat | {{ {GUARDED_SHELL}; kill 0; }}") } else { GUARDED_SHELL.to_owned() };
    format!("{line}{shell}\n#{}\n{shell_agent}", *PYTHON_AGENT)
}

fn deflate(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    // Reading from memory cannot fail.
    let _ = ZlibEncoder::new(text.as_bytes(), Compression::default()).read_to_end(&mut packed);
    packed
}

/// Drops comments and halves the indentation, so that both agents fit in one SSH packet. Lines keep their numbers.
fn compact(source: &str) -> String {
    let lines = source.lines().map(|line| match line.trim_start() {
        code if code.starts_with('#') => "",
        code => &line[(line.len() - code.len()) / 2..],
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// Starts a shell, perhaps as another user, and has it run the first line of `script`. The other
/// lines are that line's input.
pub async fn launch(
    link: &Link,
    to: Option<&Become>,
    shell: &[String],
    terminal: bool,
    script: &str,
    greetings: &[&'static str],
) -> Result<Launch> {
    let loader = format!("{}{LOADER}", if terminal { "stty raw -echo -iexten; " } else { "" });
    let through_shell = format!("exec {}", quote_all(["/bin/sh", "-c", &loader]));
    let argv: Vec<&str> = match shell {
        [] => vec!["/bin/sh", "-c", &loader],
        shell => shell.iter().map(String::as_str).chain(["-c", &through_shell]).collect(),
    };
    let outer = match to {
        Some(to) => escalation::script(to, &argv),
        None if shell.is_empty() => loader.clone(),
        None => format!("exec {}", quote_all(argv)),
    };
    let session = link.open(&quote_all(["/bin/sh", "-c", &outer]), terminal).await?;
    let greeted = greet(session, to, terminal, format!("rplay-run {script}"), greetings);
    tokio::time::timeout(link.patience(), greeted).await.unwrap_or_else(|_| {
        Err(match to {
            Some(to) => overdue(link.patience()).context(format!("cannot become {}", to.user)),
            None => overdue(link.patience()).context("cannot start a shell"),
        })
    })
}

async fn greet(
    mut session: Session,
    to: Option<&Become>,
    terminal: bool,
    script: String,
    greetings: &[&'static str],
) -> Result<Launch> {
    let must_wait = terminal || to.is_some_and(escalation::may_prompt);
    let mut dialogue = to.map(Dialogue::new);
    let (mut script, mut stdout, mut ready, mut noise) = (Some(script), BytesMut::new(), false, 0);
    // A failed write means that the session has ended, and its events say why.
    loop {
        if let Some(script) = script.take_if(|_| ready || !must_wait) {
            let _ = session.input.write_all(script.as_bytes()).await;
        }
        let (bytes, is_talk) = match session.events.next().await? {
            Event::Stdout(bytes) => {
                stdout.extend_from_slice(&bytes);
                (bytes, terminal)
            }
            Event::Stderr(bytes) => (bytes, true),
            Event::Exited(_) if ready => return Ok(Launch::Ended(session.events.complaint())),
            Event::Exited(code) => {
                return match dialogue.filter(Dialogue::has_begun) {
                    Some(dialogue) if !terminal && dialogue.wants_terminal() => Ok(Launch::NeedsTerminal),
                    Some(dialogue) => Err(dialogue.failure(code)),
                    None => {
                        let said = printable(&[&stdout, session.events.complaint().as_bytes()].concat());
                        Err(Error::unreachable(format!(
                            "the login ended with code {code} before it ran /bin/sh: {said}"
                        )))
                    }
                };
            }
        };
        noise += bytes.len();
        if noise > MAX_NOISE_BYTES {
            return Err(Error::unreachable("the host's login scripts do not stop printing"));
        }
        if let Some(start) = find(&stdout, READY).filter(|_| !ready) {
            stdout.advance(start + READY.len());
            ready = true;
        }
        if ready {
            if let Some((start, greeting)) =
                greetings.iter().find_map(|text| Some((find(&stdout, text)?, *text)))
            {
                stdout.advance(start + greeting.len());
                return Ok(Launch::Greeted(Box::new(Greeted { session, greeting, rest: stdout })));
            }
        } else if let Some(dialogue) = dialogue.as_mut().filter(|_| is_talk)
            && let Some(password) = dialogue.hear(&bytes)?
        {
            let _ = session.input.write_all(password.as_bytes()).await;
        }
    }
}

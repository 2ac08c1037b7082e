//! What the options mean for one hop of a connection.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::options::Options;
use crate::python::fnmatch::{Syntax, matches};
use crate::target::{Password, local};

const USUAL_IDENTITIES: [&str; 5] = ["id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"];
/// OpenSSH sends no keepalives unless asked, but a run must not hang on a dead peer.
const KEEPALIVE_SECONDS: u64 = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Yes,
    Ask,
    AcceptNew,
    No,
}

pub struct Settings {
    pub options: Options,
    pub hostname: String,
    pub port: u16,
    pub user: String,
    pub password: Option<Password>,
    pub timeout: Duration,
    pub attempts: u32,
    pub keepalive_interval: Duration,
    pub keepalive_count: usize,
    pub min_rsa_bits: u32,
    pub strictness: Strictness,
    /// New keys are added to the first of the user's own.
    pub own_known_hosts: Vec<PathBuf>,
    pub global_known_hosts: Vec<PathBuf>,
    pub identities: Vec<PathBuf>,
    pub certificates: Vec<PathBuf>,
    pub agent: Option<PathBuf>,
    pub environment: Vec<(String, String)>,
}

impl Settings {
    /// The error names something that is left to the `ssh` program, to carry out or to complain about.
    pub fn new(host: &str, options: Options, timeout: Duration) -> Result<Self, String> {
        if let Some(unusual) = &options.unusual {
            return Err(unusual.clone());
        }
        let account = local::own_account();
        let hostname =
            options.get("hostname").unwrap_or("%h").replace("%h", host).replace("%%", "%").to_lowercase();
        let port = number(&options, "port")?.unwrap_or(22);
        let user = options.get("user").unwrap_or(&account.name).to_owned();
        let tokens = [
            ('%', "%"),
            ('d', &account.home),
            ('h', &hostname),
            ('n', host),
            ('p', &port.to_string()),
            ('r', &user),
            ('u', &account.name),
        ];
        let paths = |values: Vec<&str>| -> Result<Vec<PathBuf>, String> {
            values.into_iter().filter(|value| *value != "none").map(|value| expand(value, &tokens)).collect()
        };
        let files =
            |keyword, usual| paths(options.get(keyword).unwrap_or(usual).split_whitespace().collect());

        let identities = match options.get("identityfile") {
            Some(_) => paths(options.all("identityfile").collect())?,
            None => {
                USUAL_IDENTITIES.iter().map(|name| format!("{}/.ssh/{name}", account.home).into()).collect()
            }
        };
        let agent = match options.get("identityagent").unwrap_or("SSH_AUTH_SOCK") {
            "SSH_AUTH_SOCK" => std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from),
            name if name.starts_with('$') && !name.starts_with("${") => {
                std::env::var_os(&name[1..]).map(PathBuf::from)
            }
            path => paths(vec![path])?.pop(),
        };
        let strictness = match options.get("stricthostkeychecking").unwrap_or("ask").to_lowercase().as_str() {
            "yes" | "true" => Strictness::Yes,
            "ask" => Strictness::Ask,
            "accept-new" => Strictness::AcceptNew,
            "no" | "false" | "off" => Strictness::No,
            _ => return Err("the option stricthostkeychecking".to_owned()),
        };
        let seconds =
            |keyword| Ok::<_, String>(number::<u32>(&options, keyword)?.filter(|n| *n > 0).map(u64::from));
        Ok(Self {
            own_known_hosts: files("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2")?,
            global_known_hosts: files(
                "globalknownhostsfile",
                "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2",
            )?,
            certificates: paths(options.all("certificatefile").collect())?,
            timeout: seconds("connecttimeout")?.map_or(timeout, Duration::from_secs),
            attempts: number(&options, "connectionattempts")?.unwrap_or(1),
            keepalive_interval: Duration::from_secs(
                seconds("serveraliveinterval")?.unwrap_or(KEEPALIVE_SECONDS),
            ),
            keepalive_count: number::<u16>(&options, "serveralivecountmax")?.unwrap_or(3).max(1).into(),
            min_rsa_bits: number(&options, "requiredrsasize")?.unwrap_or(1024),
            environment: environment(&options),
            password: None,
            identities,
            agent,
            strictness,
            hostname,
            port,
            user,
            options,
        })
    }

    pub fn flag(&self, keyword: &str, usual: bool) -> bool {
        let is_off = |value: &str| ["no", "false"].iter().any(|word| value.eq_ignore_ascii_case(word));
        self.options.get(keyword).map_or(usual, |value| !is_off(value))
    }

    /// The host and port, for messages.
    pub fn endpoint(&self) -> String {
        format!("{} port {}", self.hostname, self.port)
    }
}

fn number<T: FromStr>(options: &Options, keyword: &str) -> Result<Option<T>, String> {
    options.given(keyword).map(|value| value.parse().map_err(|_| format!("the option {keyword}"))).transpose()
}

/// Expands `~`, `${NAME}` and `%` tokens in a path.
fn expand(path: &str, tokens: &[(char, &str)]) -> Result<PathBuf, String> {
    let unknown = || format!("the path {path}");
    let (mut expanded, mut rest) = match path.strip_prefix('~') {
        Some(rest) if rest.starts_with('/') => (local::own_account().home.clone(), rest),
        Some(_) => return Err(unknown()),
        None => (String::new(), path),
    };
    while let Some(character) = rest.chars().next() {
        if let Some((name, tail)) = rest.strip_prefix("${").and_then(|braced| braced.split_once('}')) {
            expanded += &std::env::var(name).map_err(|_| unknown())?;
            rest = tail;
        } else if let Some(tail) = rest.strip_prefix('%') {
            expanded += tokens.iter().find(|(letter, _)| tail.starts_with(*letter)).ok_or_else(unknown)?.1;
            rest = &tail[1..];
        } else {
            expanded.push(character);
            rest = &rest[character.len_utf8()..];
        }
    }
    Ok(expanded.into())
}

/// The variables that `SendEnv` and `SetEnv` offer to the server.
fn environment(options: &Options) -> Vec<(String, String)> {
    let mut patterns = Vec::new();
    for word in options.all("sendenv").flat_map(str::split_whitespace) {
        match word.strip_prefix('-') {
            Some(withdrawn) => patterns.retain(|pattern: &&str| !matches(withdrawn, pattern, Syntax::Ssh)),
            None => patterns.push(word),
        }
    }
    let login = local::login();
    let is_sent = |name: &str| patterns.iter().any(|pattern| matches(pattern, name, Syntax::Ssh));
    let sent =
        login.environment.iter().filter(|(name, _)| is_sent(name)).map(|(name, value)| (&**name, &**value));
    // The server keeps the last value of a name, and in a configuration the first one wins.
    let set: Vec<_> = options.all("setenv").filter_map(|pair| pair.split_once('=')).collect();
    sent.chain(set.into_iter().rev()).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

//! The SSH options that apply to one host, from arguments and configuration files.
//!
//! Plain cases are read here, which saves a process for each host. Anything else goes to `ssh -G`.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::config_file;
use crate::error::{Context, Error, Result};
use crate::target::session::printable;

/// The options that rplay's own SSH carries out.
const HONOURED: &str = "addressfamily batchmode casignaturealgorithms certificatefile challengeresponseauthentication \
    ciphers compression connectionattempts connecttimeout controlpath globalknownhostsfile gssapiauthentication \
    hashknownhosts hostkeyalgorithms hostkeyalias hostname identitiesonly identityagent identityfile \
    kbdinteractiveauthentication kexalgorithms macs nohostauthenticationforlocalhost passwordauthentication port \
    preferredauthentications proxyjump pubkeyacceptedalgorithms pubkeyacceptedkeytypes pubkeyauthentication \
    requiredrsasize sendenv serveralivecountmax serveraliveinterval setenv stricthostkeychecking user \
    userknownhostsfile";
/// Options about the `ssh` program's own display and housekeeping, or that matter only with
/// another option which hands the connection to that program.
const BESIDE_THE_POINT: &str = "addkeystoagent controlmaster controlpersist escapechar fingerprinthash \
    forwardx11trusted gssapidelegatecredentials gssapikexalgorithms ipqos loglevel numberofpasswordprompts \
    remotecommand requesttty securitykeyprovider syslogfacility tcpkeepalive updatehostkeys usekeychain \
    visualhostkey xauthlocation";
/// Options that `ssh -G` has already applied to its answer.
const APPLIED_BY_SSH: &str = "host canonicaldomains canonicalizefallbacklocal canonicalizehostname \
    canonicalizemaxdots canonicalizepermittedcnames ignoreunknown tag";
/// A `Match exec` line may run anything.
const SSH_LIMIT: Duration = Duration::from_secs(60);

/// Lower-case keywords with their values. For most, the first one wins.
#[derive(Default)]
pub struct Options {
    entries: Vec<(String, String)>,
    pub config_file: Option<String>,
    /// An option that only the `ssh` program can carry out.
    pub unusual: Option<String>,
}

impl Options {
    /// `defaults` keeps what `ssh` answers when nothing is configured.
    pub async fn read(host: &str, arguments: &[String], defaults: &OnceCell<Options>) -> Result<Self> {
        let mut plain = Self::default();
        let from_arguments = plain.add_arguments(arguments);
        let Err(obstacle) = from_arguments.and_then(|()| config_file::apply(&mut plain, host)) else {
            return Ok(plain);
        };
        let mut options = Self::ask_ssh(host, arguments).await?.ok_or_else(|| {
            Error::failed(format!("{obstacle} needs the ssh program, which is not installed"))
        })?;
        let no_config = ["-F".to_owned(), "/dev/null".to_owned()];
        let ask = || async { Self::ask_ssh("localhost", &no_config).await.map(Option::unwrap_or_default) };
        let defaults = defaults.get_or_try_init(ask).await?;
        let is_unusual = |entry: &&(String, String)| {
            !is_understood(&entry.0) && !lists(APPLIED_BY_SSH, &entry.0) && !defaults.entries.contains(entry)
        };
        options.unusual =
            options.entries.iter().find(is_unusual).map(|(keyword, _)| format!("the option {keyword}"));
        options.config_file = plain.config_file;
        Ok(options)
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.all(keyword).next()
    }

    /// The value, unless it is `none`.
    pub fn given(&self, keyword: &str) -> Option<&str> {
        self.get(keyword).filter(|value| !value.eq_ignore_ascii_case("none"))
    }

    pub fn all<'a>(&'a self, keyword: &str) -> impl Iterator<Item = &'a str> {
        self.entries.iter().filter(move |entry| entry.0 == keyword).map(|entry| entry.1.as_str())
    }

    /// Adds `Keyword value` or `Keyword=value`. The error names what only `ssh` can read.
    pub fn add(&mut self, line: &str) -> Result<(), String> {
        let (keyword, value) = split_option(line);
        let renamed = HashMap::from([
            ("challengeresponseauthentication", "kbdinteractiveauthentication"),
            ("pubkeyacceptedkeytypes", "pubkeyacceptedalgorithms"),
        ]);
        let is_single =
            ["identityfile", "certificatefile", "identityagent", "user"].contains(&keyword.as_str());
        let quoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).filter(|_| is_single);
        let has_syntax = quoted.unwrap_or(value).contains(['"', '\'', '\\', '#']);
        let has_several = keyword == "setenv" && value.contains([' ', '\t']);
        if !is_understood(&keyword) || value.is_empty() || has_syntax || has_several {
            return Err(format!("the option {keyword}"));
        }
        let keyword = renamed.get(keyword.as_str()).copied().unwrap_or(&keyword);
        self.entries.push((keyword.to_owned(), quoted.unwrap_or(value).to_owned()));
        Ok(())
    }

    fn add_arguments(&mut self, arguments: &[String]) -> Result<(), String> {
        let (mut words, mut outcome) = (arguments.iter(), Ok(()));
        while let Some(word) = words.next() {
            let (flag, attached) = word.split_at_checked(2).unwrap_or((word, ""));
            let mut value =
                || if attached.is_empty() { words.next().map_or("", String::as_str) } else { attached };
            let added = match (flag, attached) {
                ("-F", _) => {
                    self.config_file = Some(value().to_owned());
                    Ok(())
                }
                ("-o", _) => self.add(value()),
                ("-i", _) => self.add(&format!("identityfile \"{}\"", value())),
                ("-l", _) => self.add(&format!("user \"{}\"", value())),
                ("-p", _) => self.add(&format!("port {}", value())),
                ("-J", _) => self.add(&format!("proxyjump {}", value())),
                ("-C", "") => self.add("compression yes"),
                _ => Err(format!("the argument {flag}")),
            };
            // Carry on regardless, because jump hosts need the configuration file.
            outcome = outcome.and(added);
        }
        outcome
    }

    /// `None` if there is no `ssh` program.
    async fn ask_ssh(host: &str, arguments: &[String]) -> Result<Option<Self>> {
        let mut ssh = tokio::process::Command::new("ssh");
        ssh.arg("-G").args(arguments).args(["--", host]).stdin(Stdio::null()).kill_on_drop(true);
        let output =
            match tokio::time::timeout(SSH_LIMIT, ssh.output()).await.context("ssh -G did not finish")? {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                output => output.context("cannot run ssh")?,
            };
        if !output.status.success() {
            return Err(Error::failed(format!("ssh rejects its options: {}", printable(&output.stderr))));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let entries =
            text.lines().map(split_option).map(|(keyword, value)| (keyword, value.to_owned())).collect();
        Ok(Some(Self { entries, ..Self::default() }))
    }
}

pub fn split_option(line: &str) -> (String, &str) {
    let line = line.trim();
    let (keyword, rest) = line.split_at(line.find([' ', '\t', '=']).unwrap_or(line.len()));
    let rest = rest.trim_start();
    (keyword.to_ascii_lowercase(), rest.strip_prefix('=').unwrap_or(rest).trim_start())
}

fn is_understood(keyword: &str) -> bool {
    lists(HONOURED, keyword) || lists(BESIDE_THE_POINT, keyword)
}

fn lists(keywords: &str, keyword: &str) -> bool {
    keywords.split(' ').any(|listed| listed == keyword)
}

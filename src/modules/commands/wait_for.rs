//! `wait_for`

use std::net::IpAddr;

use futures_util::try_join;
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};
use crate::modules::arguments::{at_most_one, seconds};
use crate::modules::files::attributes::describe;
use crate::modules::files::paths::HostPath;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, choices};
use crate::python::regex::{self, Flags, Regex};
use crate::target::{Command, Links, Stream};
use crate::value::{Map, Value, map};
use crate::waiting::Deadline;

pub const MODULE: Module = Module::action::<WaitFor>(
    "ansible.builtin.wait_for",
    "Wait for a port or a file, as the host sees it, or for a time.",
    Place::Host,
    Conduct::Reads,
);

/// How much of what a server says is searched.
const MAX_GREETING_BYTES: usize = 1 << 20;

choices! {
    enum State { Started = "started", Present = "present", Stopped = "stopped", Absent = "absent", Drained = "drained" }
}

choices! {
    /// In the order of the kernel's numbers, which start at 1.
    enum TcpState {
        Established = "ESTABLISHED", SynSent = "SYN_SENT", SynReceived = "SYN_RECV",
        FinWait1 = "FIN_WAIT1", FinWait2 = "FIN_WAIT2", TimeWait = "TIME_WAIT",
    }
}

arguments! {
    struct WaitFor {
        /// A TCP port. Without it or `path`, the task sleeps for `timeout`.
        port: Option<u16>,
        /// The machine whose port is meant.
        host: String = default("127.0.0.1"),
        /// A file on the host.
        path: Option<HostPath>,
        /// What to wait for. `drained` means that the port has no connections left.
        state: State = default("started"),
        /// A regular expression that must occur in the file, or in what the server sends.
        search_regex: Option<String>,
        /// Seconds to wait in all, with `delay`.
        timeout: u32 = default("300"),
        /// Seconds to wait before the first check.
        delay: u32 = default("0"),
        /// Seconds between checks.
        sleep: u32 = default("1"),
        /// Seconds that one connection may take to open.
        connect_timeout: u32 = default("5"),
        /// The connections that count for `drained`.
        active_connection_states: Vec<TcpState> = default("ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT"),
        /// Peers whose connections do not count for `drained`.
        exclude_hosts: Vec<String> = default(""),
        /// The message when the time is up.
        msg: Option<String>,
    }
}

impl Action for WaitFor {
    async fn run(self, call: &Call) -> Result<Outcome> {
        let path = HostPath::expand_optional(self.path.as_ref(), call).await?;
        let port = self.port.filter(|port| *port != 0);
        at_most_one(&[("port", port.is_some()), ("path", path.is_some())])?;
        if (path.is_some() && self.state == State::Stopped)
            || (port.is_none() && self.state == State::Drained)
        {
            return Err(Error::failed(format!("state={} is only for a port", self.state.as_str())));
        }
        if !self.exclude_hosts.is_empty() && self.state != State::Drained {
            return Err(Error::failed("exclude_hosts is only for state=drained"));
        }
        let multiline = Flags { multiline: true, ..Flags::default() };
        let pattern =
            self.search_regex.as_deref().map(|pattern| regex::compile(pattern, multiline)).transpose()?;
        let awaited = self.awaited(port, path.as_deref());
        call.report_progress(format!("waiting for {awaited}"));

        let started = Instant::now();
        let deadline = Deadline::after(seconds(self.timeout)).pausing(seconds(self.sleep));
        sleep(seconds(self.delay)).await;
        let found = match (port, &path) {
            (Some(port), _) => deadline.poll(|| self.check_port(call, port, pattern.as_ref())).await?,
            (_, Some(path)) => deadline.poll(|| self.check_path(call, path, pattern.as_ref())).await?,
            (None, None) => {
                sleep(seconds(self.timeout)).await;
                Some(Map::new())
            }
        };
        let outcome = match found {
            None => Outcome::failure(self.msg.unwrap_or_else(|| format!("Timeout when waiting for {awaited}"))),
            Some(details) => Outcome::ok()
                .with_fields(map! {
                    "state" => self.state.as_str(), "port" => self.port, "path" => path, "search_regex" => self.search_regex,
                    "match_groups" => Vec::<Value>::new(), "match_groupdict" => Map::new(),
                })
                .with_fields(details),
        };
        Ok(outcome.with("elapsed", started.elapsed().as_secs()))
    }
}

impl WaitFor {
    fn awaited(&self, port: Option<u16>, path: Option<&str>) -> String {
        let subject = port.map(|port| format!("{}:{port}", self.host)).or(path.map(str::to_owned));
        let Some(subject) = subject else { return format!("{} seconds", self.timeout) };
        match (self.state, &self.search_regex, port) {
            (State::Drained, ..) => format!("{subject} to drain"),
            (State::Stopped | State::Absent, _, Some(_)) => format!("{subject} to stop."),
            (State::Stopped | State::Absent, _, None) => format!("{subject} to be absent."),
            (_, Some(pattern), _) => format!("search string {pattern} in {subject}"),
            (_, None, Some(_)) => subject,
            (_, None, None) => format!("file {subject}"),
        }
    }

    /// Further result fields, once the wait is over.
    async fn check_path(&self, call: &Call, path: &str, pattern: Option<&Regex>) -> Result<Option<Map>> {
        let Some(stat) = call.observer.stat(path, Links::Follow).await? else {
            return Ok((self.state == State::Absent).then(Map::new));
        };
        let mut details = describe(Some(&stat));
        match pattern {
            _ if self.state == State::Absent => return Ok(None),
            Some(pattern) => {
                let text = call.observer.read_text(path).await?.unwrap_or_default();
                let Some(found) = pattern.search(&text)? else { return Ok(None) };
                let named = pattern.group_names().map(|(name, number)| (name, found.group(number)));
                details.insert("match_groupdict", named.collect::<Map>());
                details.insert(
                    "match_groups",
                    (1..=pattern.group_count()).map(|number| found.group(number)).collect::<Value>(),
                );
            }
            None => {}
        }
        Ok(Some(details))
    }

    async fn check_port(&self, call: &Call, port: u16, pattern: Option<&Regex>) -> Result<Option<Map>> {
        if self.state == State::Drained {
            return Ok(self.is_drained(call, port).await?.then(Map::new));
        }
        let stream = match call.observer.connect(&self.host, port, seconds(self.connect_timeout)).await {
            Ok(stream) => Some(stream),
            Err(error) if error.os_kind().is_some() => None,
            Err(error) => return Err(error),
        };
        let over = match (self.state, stream, pattern) {
            (State::Stopped | State::Absent, stream, _) => stream.is_none(),
            (_, Some(stream), Some(pattern)) => says(stream, pattern).await?,
            (_, stream, _) => stream.is_some(),
        };
        Ok(over.then(Map::new))
    }

    async fn is_drained(&self, call: &Call, port: u16) -> Result<bool> {
        let host = &call.observer;
        let (four, six, local, excluded) = try_join!(
            host.read_text("/proc/net/tcp"),
            host.read_text("/proc/net/tcp6"),
            addresses(call, std::slice::from_ref(&self.host)),
            addresses(call, &self.exclude_hosts),
        )?;
        let table = four.ok_or_else(|| Error::failed("state=drained needs /proc/net/tcp"))?
            + &six.unwrap_or_default();
        Ok(!table.lines().filter_map(connection).any(|((own, own_port), (peer, _), state)| {
            own_port == port
                && local.iter().any(|address| address.is_unspecified() || *address == own)
                && !excluded.contains(&peer)
                && self.active_connection_states.iter().any(|active| *active as u8 + 1 == state)
        }))
    }
}

async fn says(mut stream: Stream, pattern: &Regex) -> Result<bool> {
    let mut said = Vec::new();
    while said.len() < MAX_GREETING_BYTES && stream.read_buf(&mut said).await.is_ok_and(|length| length > 0) {
        if pattern.is_match(&String::from_utf8_lossy(&said))? {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn addresses(call: &Call, names: &[String]) -> Result<Vec<IpAddr>> {
    let mut addresses = Vec::new();
    for name in names {
        let listed = match name.parse::<IpAddr>() {
            Ok(_) => name.clone(),
            Err(_) => {
                let answer =
                    call.observer.query(Command::from_argv(["getent", "ahosts", "--", name])).await?;
                answer.require_success(&format!("the lookup of {name}"))?.stdout_text()
            }
        };
        addresses.extend(listed.split_whitespace().filter_map(|word| word.parse::<IpAddr>().ok()));
    }
    Ok(addresses)
}

type Endpoint = (IpAddr, u16);

/// A line of /proc/net/tcp: both ends and the state. Addresses come as little-endian words.
fn connection(line: &str) -> Option<(Endpoint, Endpoint, u8)> {
    let endpoint = |field: &str| {
        let (address, port) = field.split_once(':')?;
        let mut bytes = hex::decode(address).ok()?;
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
        let four = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
        let address = four.or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
        Some((address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
    };
    let mut fields = line.split_whitespace().skip(1);
    Some((endpoint(fields.next()?)?, endpoint(fields.next()?)?, u8::from_str_radix(fields.next()?, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_kernels_table() {
        let line = " 0: 0000000000000000FFFF00000100007F:1F90 0A0200C0:0016 06 00000000:00000000";
        let ends =
            (([127, 0, 0, 1].into(), 8080), ([192, 0, 2, 10].into(), 22), TcpState::TimeWait as u8 + 1);
        assert_eq!(connection(line), Some(ends));
        assert_eq!(connection("  sl  local_address rem_address   st"), None);
    }
}

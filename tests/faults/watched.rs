//! A run of rplay whose events are read as they come, so that a fault can strike at a chosen point.

use std::io::{BufRead, BufReader, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value as Json;

use super::PATIENCE;

pub struct Watched {
    child: Child,
    incoming: Receiver<(Instant, Json)>,
    events: Vec<(Instant, Json)>,
    stderr: std::fs::File,
}

pub struct Ended {
    /// `None` after a signal.
    pub code: Option<i32>,
    events: Vec<(Instant, Json)>,
    stderr: String,
}

/// A task of an undisturbed run.
#[derive(Clone, Debug)]
pub struct Step {
    pub play: String,
    pub name: String,
    pub length: Duration,
    /// Whether it ran, and did more than work on the run itself.
    pub reaches_out: bool,
}

impl Watched {
    pub fn start(command: &mut Command) -> Self {
        let stderr = tempfile::tempfile().unwrap();
        command.args(["--output", "json"]).process_group(0);
        let mut child = command.stdout(Stdio::piped()).stderr(stderr.try_clone().unwrap()).spawn().unwrap();
        let (stdout, (sender, incoming)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            // A kill may tear the last line.
            let mut events = stdout.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
            events.try_for_each(|event| sender.send((Instant::now(), event)))
        });
        Self { child, incoming, events: Vec::new(), stderr }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Waits until the latest task to start is one of those `wanted`, and then for `delay`, or until
    /// the next task starts. False if the run ends first.
    pub fn reach(&mut self, wanted: impl Fn(&str) -> bool, delay: Duration) -> bool {
        let latest = |events: &[(Instant, Json)]| events.iter().rposition(|(_, event)| is_start(event));
        while !latest(&self.events).is_some_and(|index| wanted(task_name(&self.events[index].1))) {
            if !self.receive() {
                return false;
            }
        }
        self.linger(delay)
    }

    /// Like [`Self::reach`], for the task of this kind that has `earlier` others before it.
    pub fn reach_turn(&mut self, kind: &str, earlier: usize, delay: Duration) -> bool {
        let is_wanted = |(_, event): &&(Instant, Json)| is_start(event) && kind_of(task_name(event)) == kind;
        while self.events.iter().filter(is_wanted).count() <= earlier {
            if !self.receive() {
                return false;
            }
        }
        self.linger(delay)
    }

    fn linger(&mut self, delay: Duration) -> bool {
        let end = Instant::now() + delay;
        while let Ok(event) = self.incoming.recv_timeout(end.saturating_duration_since(Instant::now())) {
            self.events.push(event);
            if self.events.last().is_some_and(|(_, event)| is_start(event)) {
                break;
            }
        }
        self.child.try_wait().unwrap().is_none()
    }

    pub fn finish(mut self) -> Ended {
        while self.receive() {}
        let (code, mut stderr) = (self.child.wait().unwrap().code(), String::new());
        self.stderr.rewind().and_then(|()| self.stderr.read_to_string(&mut stderr)).unwrap();
        let ended = Ended { code, events: std::mem::take(&mut self.events), stderr };
        assert!(!ended.stderr.contains("panicked"), "{ended}");
        ended
    }

    fn receive(&mut self) -> bool {
        match self.incoming.recv_timeout(PATIENCE) {
            Ok(event) => self.events.push(event),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("rplay hangs after {:?}", self.events.last()),
        }
        true
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Ended {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{self}");
        self
    }

    pub fn ending(&self) -> String {
        self.code.map_or("killed".to_owned(), |code| format!("exit {code}"))
    }

    /// The tasks that ended on `host` with one of these statuses.
    pub fn tasks(&self, host: Option<&str>, statuses: &[&str]) -> Vec<&str> {
        let is_wanted = |event: &&Json| {
            event["event"] == "task_finished"
                && host.is_none_or(|host| event["host"] == host)
                && statuses.iter().any(|status| event["status"] == *status)
        };
        self.events.iter().map(|(_, event)| event).filter(is_wanted).map(task_name).collect()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.stderr.contains(text) || self.events.iter().any(|(_, event)| event.to_string().contains(text))
    }

    pub fn steps(&self) -> Vec<Step> {
        let (mut play, mut steps) = ("", Vec::new());
        for (index, (began, event)) in self.events.iter().enumerate() {
            if event["event"] == "play_started" {
                play = event["name"].as_str().unwrap();
            } else if is_start(event) {
                let next = self.events[index + 1..].iter().find(|(_, event)| is_start(event));
                let length = next.or(self.events.last()).unwrap().0 - *began;
                let own = self.events[index + 1..].iter().take_while(|(_, event)| !is_start(event));
                let own: Vec<_> = own.map(|(_, event)| event).collect();
                let does_work = |end: &&Json| {
                    let only_notes = end["result"].get("ansible_facts").is_some()
                        || end["result"]["msg"] == "All assertions passed";
                    end["event"] == "task_finished" && end["status"] != "skipped" && !only_notes
                };
                let reaches_out =
                    own.iter().any(does_work) && own.iter().all(|event| event["event"] != "included");
                steps.push(Step {
                    play: play.to_owned(),
                    name: task_name(event).to_owned(),
                    length,
                    reaches_out,
                });
            }
        }
        steps
    }
}

/// What went wrong, for a failed assertion.
impl std::fmt::Display for Ended {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(formatter, "{}\n{}", self.ending(), self.stderr)?;
        let is_trouble = |event: &&Json| {
            ["error", "warning"].iter().any(|kind| event["event"] == *kind)
                || ["failed", "unreachable"].iter().any(|status| event["status"] == *status)
        };
        let mut trouble = self.events.iter().map(|(_, event)| event).filter(is_trouble);
        trouble.try_for_each(|event| writeln!(formatter, "{event}"))
    }
}

impl Step {
    pub fn kind(&self) -> &str {
        kind_of(&self.name)
    }

    /// A seeded share of the time that the task took when nothing disturbed it.
    pub fn moment(&self, random: &mut StdRng) -> Duration {
        self.length.mul_f64(random.random())
    }
}

/// A task's name, up to the first node or kernel that it names.
fn kind_of(name: &str) -> &str {
    let end = [" cp", " worker", " into "].iter().filter_map(|start| name.find(start)).min();
    &name[..end.unwrap_or(name.len())]
}

fn is_start(event: &Json) -> bool {
    event["event"] == "task_started"
}

fn task_name(event: &Json) -> &str {
    event["task"]["name"].as_str().unwrap_or_default()
}

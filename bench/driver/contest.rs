//! Gives the same work to rplay and its peers, and prints a row of the table.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::engine::{Peer, tuned};
use crate::support::Project;
use crate::timing::{self, show};

pub struct Contest {
    rplay: PathBuf,
    pub is_alone: bool,
}

pub struct Work<'a> {
    pub project: &'a Project,
    pub arguments: &'a str,
    pub peers: &'a [Peer],
    /// Called before every run.
    pub prepare: &'a dyn Fn(),
}

pub struct Row {
    time: Duration,
    megabytes: f64,
    peers: Vec<(String, Duration)>,
}

impl<'a> Work<'a> {
    pub fn new(project: &'a Project, arguments: &'a str, peers: &'a [Peer]) -> Self {
        Self { project, arguments, peers, prepare: &|| () }
    }

    fn give_to(&self, mut command: Command) -> Command {
        (self.prepare)();
        command.args(self.arguments.split(' '));
        command
    }
}

impl Contest {
    pub fn new(rplay: PathBuf, is_alone: bool) -> Self {
        Self { rplay, is_alone }
    }

    pub fn rplay(&self, work: &Work) -> Command {
        work.give_to(tuned(work.project, &self.rplay))
    }

    /// Panics if a peer's recap differs from rplay's.
    pub fn run(&self, work: &Work) -> Row {
        // Unless `prepare` undoes it, this run leaves the others with nothing to change.
        timing::once(self.rplay(work));
        let (_, megabytes) = timing::with_memory(self.rplay(work));
        let ours = timing::median(|| self.rplay(work));
        assert!(!ours.recap.is_empty());
        let mut row = Row { time: ours.time, megabytes, peers: Vec::new() };
        for peer in work.peers.iter().filter(|_| !self.is_alone) {
            let Some(program) = peer.program() else { continue };
            let theirs = timing::median(|| work.give_to(peer.command(work.project, &program)));
            assert_eq!(theirs.recap, ours.recap, "{} disagrees on {}", peer.name(), work.arguments);
            row.peers.push((peer.name().to_owned(), theirs.time));
        }
        row
    }
}

impl Row {
    pub fn time_of(&self, peer: Peer) -> Option<Duration> {
        self.peers.iter().find(|(name, _)| name == peer.name()).map(|(_, time)| *time)
    }

    pub fn beside(mut self, name: &str, time: Option<Duration>) -> Self {
        self.peers.extend(time.map(|time| (name.to_owned(), time)));
        self
    }

    pub fn print(&self, title: &str) {
        let peer = |(name, time): &(String, Duration)| {
            let ratio = time.div_duration_f64(self.time);
            let digits = usize::from(ratio < 20.0);
            format!("{name} {} (**{ratio:.digits$}×**)", show(*time))
        };
        let peers: Vec<_> = self.peers.iter().map(peer).collect();
        println!("| {title} | {} | {:.0} MB | {} |", show(self.time), self.megabytes, peers.join(", "));
    }
}

//! Measures one program.

use std::fs::{self, File};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

const DEADLINE: Duration = Duration::from_secs(1800);
/// A quick program is run again until it has had this much time, or `MOST_RUNS`.
const ENOUGH: Duration = Duration::from_secs(6);
const MOST_RUNS: usize = 21;

pub struct Timed {
    pub time: Duration,
    /// Each host's line of the recap, with single spaces.
    pub recap: Vec<String>,
}

/// Panics unless the program succeeds.
pub fn once(mut command: Command) -> Timed {
    let log = tempfile::NamedTempFile::new().unwrap();
    let output = File::options().append(true).open(&log).unwrap();
    command.stdout(output.try_clone().unwrap()).stderr(output);
    let started = Instant::now();
    let mut child = command.spawn().unwrap();
    let (pid, (running, ended)) = (Pid::from_child(&child), mpsc::channel::<()>());
    std::thread::spawn(move || {
        if ended.recv_timeout(DEADLINE) == Err(RecvTimeoutError::Timeout) {
            kill_process(pid, Signal::KILL).unwrap();
        }
    });
    let status = child.wait().unwrap();
    let time = started.elapsed();
    drop(running);

    let text = String::from_utf8_lossy(&fs::read(&log).unwrap()).into_owned();
    assert!(status.success(), "{command:?} failed:\n{text}");
    let lines = text.lines().filter(|line| line.contains(": ok="));
    let mut recap: Vec<_> = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    recap.sort();
    Timed { time, recap }
}

/// The run with the median time.
pub fn median(command: impl Fn() -> Command) -> Timed {
    let (started, mut runs) = (Instant::now(), vec![once(command())]);
    while runs.len() % 2 == 0 || (runs.len() < MOST_RUNS && started.elapsed() < ENOUGH) {
        runs.push(once(command()));
        assert_eq!(runs[0].recap, runs[runs.len() - 1].recap);
    }
    runs.sort_by_key(|run| run.time);
    runs.swap_remove(runs.len() / 2)
}

/// Runs `command` under GNU time, and adds its peak resident memory in megabytes.
pub fn with_memory(command: Command) -> (Timed, f64) {
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut watched = Command::new(crate::support::tools().join("time/bin/time"));
    watched.args(["--format=%M", "--output"]).arg(report.path());
    watched
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap());
    watched.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    watched.stdin(std::process::Stdio::null());
    let timed = once(watched);
    let kibibytes: f64 = fs::read_to_string(&report).unwrap().trim().parse().unwrap();
    (timed, kibibytes * 1024.0 / 1e6)
}

pub fn show(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 0.1 => format!("{:.1} ms", seconds * 1e3),
        seconds if seconds < 10.0 => format!("{seconds:.2} s"),
        seconds => format!("{seconds:.1} s"),
    }
}

//! Generated playbooks, stopped at every step and resumed, must end as an undisturbed run does.
//! `scripts/resume-check` runs the long form.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value as Json, json};

use super::resume::journals;
use crate::support::{Project, Run};

/// Usage: NAME KIND VALUE FILE... It notes its value and what the files hold, unless a trap stops it first.
/// A `counted` step must run as often as in an undisturbed run, and a failure of a `guarded` one would be rescued.
const STEP: &str = r#"#!/bin/sh
name=$1 kind=$2 noted=$3
if [ -e "traps/$name" ]; then
  read -r how <"traps/$name"
  rm "traps/$name"
  [ "$how" = fail ] || { kill -"$how" "$PPID"; sleep 60; }
  exit 1
fi
echo "$name $kind" >>visits
case $kind in probe*) exit ;; counted*) echo ran >>"state/$name.count" ;; esac
shift 3
for file; do seen=missing; [ ! -e "$file" ] || read -r seen <"$file"; noted="$noted $seen"; done
echo "$noted" >"state/$name"
read -r fresh </proc/sys/kernel/random/uuid
echo "<$fresh>"
"#;
/// The time to check a playbook grows with the square of this.
const MOST_STEPS: usize = 16;
const SECRET: &str = "tangovictor";
const RANDOM: &str = "'<' ~ (10 ** 15) | random ~ '>'";

/// What holds at one place in the playbook.
#[derive(Clone, Default)]
struct Place {
    depth: usize,
    /// Within a block that a resumed run may go through again.
    may_repeat: bool,
    is_guarded: bool,
    /// The files that the blocks around have set up, for each host and for the batch.
    own_files: Vec<String>,
    shared_files: Vec<String>,
    /// Tells the turns of looped includes apart.
    turn: String,
}

struct Generator {
    random: StdRng,
    count: usize,
    /// Expressions whose values differ from run to run.
    values: Vec<String>,
    /// A template that names a host's batch.
    batch: &'static str,
    /// That strategy has no `run_once`.
    is_free: bool,
    includes: Vec<(String, Json)>,
}

impl Generator {
    fn playbook(&mut self, hosts: &str) -> Json {
        let plays = (0..self.random.random_range(1..=2)).map(|_| {
            let pair = "{{ 'c' if inventory_hostname == 'c' else 'ab' }}";
            let choices = [(0, "all"), (0, "all"), (1, "{{ inventory_hostname }}"), (2, pair)];
            let (serial, batch) = *choices.choose(&mut self.random).unwrap();
            (self.batch, self.is_free) = (batch, self.random.random_bool(0.15));
            let strategy = if self.is_free { "free" } else { "linear" };
            let handler = json!({"name": "Handler", "command": self.step(&Place::default(), false, "secret", "")});
            let tasks = self.tasks(&Place::default(), 3);
            json!({"hosts": hosts, "serial": serial, "strategy": strategy, "gather_facts": false, "vars_files": ["vault.yml"], "tasks": tasks, "handlers": [handler]})
        });
        plays.collect()
    }

    fn name(&mut self, place: &Place, once: bool) -> String {
        self.count += 1;
        format!(
            "t{}-{}{}",
            self.count,
            if once { self.batch } else { "{{ inventory_hostname }}" },
            place.turn
        )
    }

    fn value(&mut self) -> String {
        self.values.choose(&mut self.random).unwrap().clone()
    }

    fn variable(&mut self) -> String {
        self.count += 1;
        format!("v{}", self.count)
    }

    fn step(&mut self, place: &Place, once: bool, value: &str, suffix: &str) -> Json {
        let kind = [["counted", "counted-guarded"], ["free", "free-guarded"]][usize::from(place.may_repeat)];
        let words =
            ["./step".into(), self.name(place, once) + suffix, kind[usize::from(place.is_guarded)].into()];
        let files = place.own_files.iter().filter(|_| !once).chain(&place.shared_files).cloned();
        json!({"argv": Vec::from_iter(words.into_iter().chain([format!("{{{{ {value} }}}}")]).chain(files))})
    }

    /// A lookup in which the run can be stopped, and which adds nothing to its text.
    fn probe(&mut self, place: &Place) -> String {
        self.count += 1;
        let kind = if place.is_guarded { "probe-guarded" } else { "probe" };
        format!("{{{{ lookup('pipe', 'exec ./step p{}-' ~ inventory_hostname ~ ' {kind}') }}}}", self.count)
    }

    fn tasks(&mut self, place: &Place, most: usize) -> Vec<Json> {
        (0..self.random.random_range(1..=most)).flat_map(|_| self.piece(place)).collect()
    }

    fn piece(&mut self, place: &Place) -> Vec<Json> {
        let (value, variable) = (self.value(), self.variable());
        let hidden = self.random.random_bool(0.3);
        match self.random.random_range(0..if place.depth < 2 { 14 } else { 9 }) {
            0 => vec![json!({"command": self.step(place, false, &value, ""), "notify": "Handler"})],
            1 => {
                self.values.push(format!("{variable}.stdout"));
                vec![
                    json!({"command": self.step(place, false, &value, ""), "register": variable, "no_log": hidden}),
                ]
            }
            2 if self.is_free => vec![json!({"add_host": {"name": "new-{{ inventory_hostname }}"}})],
            2 => {
                // Run again for a latecomer, it would give the finished hosts another value, and their steps with it.
                self.values.extend((!place.may_repeat).then(|| format!("{variable}.stdout")));
                vec![
                    json!({"command": self.step(place, true, "secret", ""), "run_once": true, "register": variable}),
                ]
            }
            3 => {
                self.values.push(variable.clone());
                let made = format!("{{{{ {RANDOM} }}}}{{{{ {value} }}}}{}", self.probe(place));
                vec![json!({"set_fact": {variable: made}, "no_log": hidden})]
            }
            4 => {
                self.values.push(format!("{variable}.changed"));
                let (content, dest) =
                    (format!("x{{{{ {value} }}}}{}", self.probe(place)), self.name(place, false));
                vec![
                    json!({"copy": {"content": content, "dest": format!("state/{dest}")}, "register": variable, "notify": "Handler"}),
                ]
            }
            5 => {
                self.values.push(format!("{variable}.results | map(attribute='item') | join"));
                let (step, items) = (
                    self.step(place, false, "item", "-{{ index }}"),
                    format!("{{{{ [{RANDOM}, {value}] }}}}"),
                );
                vec![
                    json!({"command": step, "loop": items, "loop_control": {"index_var": "index"}, "register": variable}),
                ]
            }
            6 if !place.may_repeat => vec![json!({"meta": "flush_handlers"})],
            7 => {
                let folder = format!("state/{}", self.name(place, false));
                let make = |name| json!({"file": {"path": format!("{folder}/{name}"), "state": "directory"}});
                vec![
                    make("old"),
                    json!({"find": {"paths": folder, "file_type": "directory"}, "register": variable}),
                    make("new"),
                    json!({"command": self.step(place, false, &value, "")}),
                    json!({"file": {"path": "{{ item.path }}", "state": "absent"}, "loop": format!("{{{{ {variable}.files }}}}")}),
                ]
            }
            6 | 8 => vec![
                json!({"command": self.step(place, false, &value, ""), "when": "inventory_hostname != 'b'"}),
            ],
            kind => vec![self.nest(kind, place, &variable)],
        }
    }

    fn nest(&mut self, kind: usize, place: &Place, variable: &str) -> Json {
        let mut inner =
            Place { depth: place.depth + 1, may_repeat: place.may_repeat || kind != 9, ..place.clone() };
        let once = kind == 13 && !self.is_free;
        let file = format!("state/{}", self.name(place, once));
        let write = |content| json!({"copy": {"content": content, "dest": file}, "run_once": once});
        let mut tasks = match kind {
            9 => {
                inner.turn += &format!("-{{{{ {variable} }}}}");
                let tasks = self.tasks(&inner, 2);
                self.includes.push((format!("{variable}.yml"), tasks.into()));
                return json!({"include_tasks": format!("{variable}.yml"), "loop": [1, 2], "loop_control": {"loop_var": variable}});
            }
            10 => {
                let mut tasks = self.tasks(&Place { is_guarded: true, ..inner.clone() }, 2);
                tasks.push(json!({"command": "false"}));
                return json!({"block": tasks, "rescue": self.tasks(&inner, 2)});
            }
            _ => vec![write("set")],
        };
        let clean_up = Place { depth: 2, may_repeat: true, ..place.clone() };
        if once { &mut inner.shared_files } else { &mut inner.own_files }.push(file.clone());
        tasks.extend(self.tasks(&inner, 2));
        if kind == 11 {
            return json!({"block": tasks, "rescue": [write("rolled-back"), {"fail": {}}]});
        }
        let remove = json!({"file": {"path": file, "state": "absent"}, "run_once": once});
        json!({"block": tasks, "always": [remove, {"command": self.step(&clean_up, false, "secret", "")}]})
    }
}

/// Each path under `state` and its content, with the values that differ between runs numbered as they first appear.
fn end_state(project: &Project) -> BTreeMap<String, String> {
    let (mut state, mut pending) = (BTreeMap::new(), vec![project.path("state")]);
    while let Some(path) = pending.pop() {
        pending.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        state.insert(path.display().to_string(), fs::read_to_string(&path).unwrap_or_default());
    }
    let mut numbers = HashMap::new();
    for content in state.values_mut() {
        let mut number = |(value, rest): (&str, &str)| {
            let next = numbers.len();
            format!("<{}>{rest}", numbers.entry(value.to_owned()).or_insert(next))
        };
        *content = content
            .split('<')
            .map(|piece| piece.split_once('>').map_or(piece.to_owned(), &mut number))
            .collect();
    }
    state
}

/// Returns how many stops it tried, unless the playbook has too many steps. Each `draw` gives another playbook.
fn check(seed: u64, draw: u64, vault: &str) -> Option<usize> {
    let random = StdRng::seed_from_u64(seed + (draw << 32));
    let mut generator = Generator {
        random,
        count: 0,
        values: vec!["secret".into()],
        batch: "",
        is_free: false,
        includes: Vec::new(),
    };
    let hosts = ["a", "a:b", "a:b", "a:b:c"].choose(&mut generator.random).unwrap();
    let playbook = generator.playbook(hosts);
    let Generator { mut random, includes, .. } = generator;
    let project = Project::new();
    project
        .write_executable("step", STEP)
        .write("play.yml", playbook.to_string())
        .write("hosts", "a\nb\nc\n[all:vars]\nansible_connection=local\n")
        .write("vault.yml", vault)
        .write("phrase", "phrase");
    includes.iter().for_each(|(name, tasks)| _ = project.write(name, tasks.to_string()));
    let start = |flags: &[&str]| -> Run {
        project
            .rplay(&[&["-i", "hosts", "--vault-password-file", "phrase", "play.yml"], flags].concat())
            .never_prints(SECRET)
    };
    let reset = || {
        for folder in ["state", "traps"] {
            let _ = fs::remove_dir_all(project.path(folder));
            fs::create_dir(project.path(folder)).unwrap();
        }
        project.write("visits", "");
    };
    reset();
    start(&[]).succeeds();
    let (expected, visits) = (end_state(&project), project.read("visits"));
    let steps: BTreeMap<_, _> = visits.lines().filter_map(|line| line.split_once(' ')).collect();
    let steps = Some(Vec::from_iter(steps)).filter(|steps| steps.len() <= MOST_STEPS)?;
    for step in &steps {
        reset();
        // Now and then the resumed run is stopped too.
        let second = steps.choose(&mut random).filter(|other| *other != step && random.random_bool(0.25));
        let traps: Vec<_> = [step]
            .into_iter()
            .chain(second)
            .map(|(name, kind)| {
                let ways = if kind.ends_with("guarded") {
                    &["KILL", "TERM"][..]
                } else {
                    &["fail", "fail", "KILL", "TERM"]
                };
                (*name, *ways.choose(&mut random).unwrap())
            })
            .collect();
        traps.iter().for_each(|(name, how)| _ = project.write(&format!("traps/{name}"), format!("{how}\n")));
        // A step that is cut off at any other moment may or may not have been counted.
        let forks = if traps.iter().all(|(_, how)| *how == "fail") { "-f3" } else { "-f1" };
        let mut run = start(&[forks]);
        let mut story = format!("seed {seed}, {traps:?}\n{playbook}\n{includes:?}\n{}", run.output());
        assert_ne!(run.code, Some(0), "{story}");
        for _ in 0..=traps.len() {
            if run.code != Some(0) {
                assert!(!fs::read_to_string(&journals(&project)[0]).unwrap().contains(SECRET));
                run = start(&[forks, "--resume", "--in-flight", "repeat"]);
                story += &run.output();
            }
        }
        assert_eq!(run.code, Some(0), "{story}");
        let reached = end_state(&project);
        let differing = |path: &&String| reached.get(*path) != expected.get(*path);
        let differences = expected.keys().chain(reached.keys()).filter(differing);
        let differences =
            Vec::from_iter(differences.map(|path| (path, expected.get(path), reached.get(path))));
        assert!(differences.is_empty(), "{story}\npath, expected and reached: {differences:?}");
    }
    Some(steps.len())
}

#[test]
fn generated_playbooks_resume_to_the_same_state() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let (first, count) = (setting("RPLAY_RESUME_SEED", 0), setting("RPLAY_RESUME_PLAYBOOKS", 25));
    let project = Project::new();
    project
        .write("phrase", "phrase")
        .write("vault.yml", format!("secret: {SECRET}\nordinary: [state, step]"));
    project.rplay(&["vault", "encrypt", "--vault-password-file", "phrase", "vault.yml"]).succeeds();
    let (vault, next, stops) = (project.read("vault.yml"), AtomicU64::new(first), AtomicUsize::new(0));
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for seed in seeds.take_while(|seed| *seed < first + count) {
                    stops.fetch_add(
                        (0..).find_map(|draw| check(seed, draw, &vault)).unwrap(),
                        Ordering::Relaxed,
                    );
                }
            });
        }
    });
    assert!(stops.load(Ordering::Relaxed) as u64 >= count);
    println!("{count} playbooks from seed {first}, {} stops, no difference", stops.into_inner());
}

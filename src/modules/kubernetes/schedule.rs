//! The order of work that has dependencies: which steps may start, and which a failure holds back.

use crate::error::{Error, Result, did_you_mean};

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    Running,
    Done,
    Failed,
}

pub struct Schedule {
    needs: Vec<Vec<usize>>,
    stages: Vec<Stage>,
}

impl Schedule {
    /// Takes each step's name and the names that it needs. Refuses anything that could not be finished.
    pub fn new(steps: &[(&str, &[String])], ignore_unlisted: bool) -> Result<Self> {
        let names: Vec<&str> = steps.iter().map(|(name, _)| *name).collect();
        let place = |name: &str| names.iter().position(|other| *other == name);
        let mut needs = Vec::new();
        for (index, (name, needed)) in steps.iter().enumerate() {
            if place(name) != Some(index) {
                return Err(Error::failed(format!("the release {name} is listed twice")));
            }
            if let Some(unlisted) = needed.iter().find(|need| !ignore_unlisted && place(need).is_none()) {
                return Err(Error::failed(format!("{name} needs {unlisted}, which is not in the list"))
                    .with_hint(did_you_mean(unlisted, names.iter().copied()))
                    .with_hint("if it is installed already, set ignore_unlisted_needs"));
            }
            needs.push(needed.iter().filter_map(|need| place(need)).collect());
        }
        let schedule = Self { stages: vec![Stage::Waiting; steps.len()], needs };
        match schedule.cycle() {
            Some(cycle) => {
                let cycle: Vec<&str> = cycle.into_iter().map(|step| names[step]).collect();
                Err(Error::failed(format!("the releases need each other in a cycle: {}", cycle.join(" -> "))))
            }
            None => Ok(schedule),
        }
    }

    /// The first step whose needs are all done. It then counts as running.
    pub fn start_next(&mut self) -> Option<usize> {
        let is_free = |step: &usize| {
            self.stages[*step] == Stage::Waiting
                && self.needs[*step].iter().all(|it| self.stages[*it] == Stage::Done)
        };
        let step = (0..self.stages.len()).find(is_free)?;
        self.stages[step] = Stage::Running;
        Some(step)
    }

    pub fn finish(&mut self, step: usize, succeeded: bool) {
        self.stages[step] = if succeeded { Stage::Done } else { Stage::Failed };
    }

    /// A need of `step` that is not done.
    pub fn blocker(&self, step: usize) -> Option<usize> {
        self.needs[step].iter().copied().find(|need| self.stages[*need] != Stage::Done)
    }

    /// Plays the schedule through. Whatever cannot start leads, need by need, into a cycle.
    fn cycle(&self) -> Option<Vec<usize>> {
        let mut rehearsal = Self { needs: self.needs.clone(), stages: self.stages.clone() };
        while let Some(step) = rehearsal.start_next() {
            rehearsal.finish(step, true);
        }
        let mut path = vec![rehearsal.stages.iter().position(|stage| *stage == Stage::Waiting)?];
        loop {
            let next = rehearsal.blocker(*path.last()?)?;
            let seen = path.iter().position(|step| *step == next);
            path.push(next);
            if let Some(start) = seen {
                return Some(path.split_off(start));
            }
        }
    }
}

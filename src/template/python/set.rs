//! CPython's `set`, for numbers. Their hashes never vary, so Ansible gives them in the same order every time.

use super::hash_number;
use crate::template::term::Term;

const FIRST_SIZE: usize = 8;
const NEIGHBOURS: usize = 9;

#[derive(Clone)]
struct Member {
    ratio: (i128, i128),
    term: Term,
}

#[derive(Clone, Default)]
enum Slot {
    #[default]
    Free,
    Vacated,
    Taken(Member),
}

pub struct NumberSet {
    slots: Vec<Slot>,
    members: usize,
    vacated: usize,
}

impl NumberSet {
    /// `None` unless all are numbers.
    pub fn of(items: &[Term]) -> Option<Self> {
        let members = items.iter().map(|term| Some(Member { ratio: term.ratio()?, term: term.clone() }));
        Some(Self::collect(members.collect::<Option<Vec<_>>>()?.iter()))
    }

    pub fn items(&self) -> Vec<Term> {
        self.iter().map(|member| member.term.clone()).collect()
    }

    pub fn union(&self, other: &Self) -> Self {
        self.copy().merged(other)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let (smaller, larger) = if other.members > self.members { (self, other) } else { (other, self) };
        Self::collect(smaller.iter().filter(|member| larger.find(member).is_ok()))
    }

    pub fn difference(&self, other: &Self) -> Self {
        if self.members / 4 <= other.members {
            return Self::collect(self.iter().filter(|member| other.find(member).is_err()));
        }
        let mut rest = self.copy();
        other.iter().for_each(|member| _ = rest.remove(member));
        if rest.vacated > (rest.slots.len() - 1) / 4 {
            rest.grow();
        }
        rest
    }

    pub fn symmetric_difference(&self, other: &Self) -> Self {
        let mut result = other.copy();
        for member in self.iter() {
            if !result.remove(member) {
                result.add(member);
            }
        }
        result
    }

    fn collect<'a>(members: impl Iterator<Item = &'a Member>) -> Self {
        let mut set = Self { slots: vec![Slot::Free; FIRST_SIZE], members: 0, vacated: 0 };
        members.for_each(|member| set.add(member));
        set
    }

    fn iter(&self) -> impl Iterator<Item = &Member> {
        self.slots.iter().filter_map(|slot| if let Slot::Taken(member) = slot { Some(member) } else { None })
    }

    fn copy(&self) -> Self {
        Self::collect([].iter()).merged(self)
    }

    fn merged(mut self, other: &Self) -> Self {
        if self.is_crowded_with(other.members) {
            self.resize((self.members + other.members) * 2);
        }
        if self.members == 0 && self.slots.len() == other.slots.len() {
            return Self { slots: other.slots.clone(), ..*other };
        }
        other.iter().for_each(|member| self.add(member));
        self
    }

    /// The member's slot, or else the one that it would take.
    fn find(&self, wanted: &Member) -> Result<usize, usize> {
        let (mask, mut unused_bits) = (self.slots.len() - 1, hash_number(wanted.ratio) as usize);
        let (mut start, mut vacated) = (unused_bits & mask, None);
        loop {
            for place in start..=if start + NEIGHBOURS <= mask { start + NEIGHBOURS } else { start } {
                match &self.slots[place] {
                    Slot::Free => return Err(vacated.unwrap_or(place)),
                    Slot::Vacated => vacated = Some(place),
                    Slot::Taken(member) if member.ratio == wanted.ratio => return Ok(place),
                    Slot::Taken(_) => {}
                }
            }
            unused_bits >>= 5;
            start = (start * 5 + 1).wrapping_add(unused_bits) & mask;
        }
    }

    fn add(&mut self, member: &Member) {
        let Err(place) = self.find(member) else { return };
        let old = std::mem::replace(&mut self.slots[place], Slot::Taken(member.clone()));
        self.vacated -= usize::from(matches!(old, Slot::Vacated));
        self.members += 1;
        if self.is_crowded_with(0) {
            self.grow();
        }
    }

    fn remove(&mut self, member: &Member) -> bool {
        let Ok(place) = self.find(member) else { return false };
        self.slots[place] = Slot::Vacated;
        (self.members, self.vacated) = (self.members - 1, self.vacated + 1);
        true
    }

    fn is_crowded_with(&self, more: usize) -> bool {
        (self.members + self.vacated + more) * 5 >= (self.slots.len() - 1) * 3
    }

    fn grow(&mut self) {
        self.resize(self.members * if self.members > 50_000 { 2 } else { 4 });
    }

    fn resize(&mut self, least: usize) {
        let slots = vec![Slot::Free; (least + 1).next_power_of_two().max(FIRST_SIZE)];
        let old = std::mem::replace(self, Self { slots, members: 0, vacated: 0 });
        old.iter().for_each(|member| self.add(member));
    }
}

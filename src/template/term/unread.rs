//! Ansible makes a member of a list or dict when it is first read. So a slice, sum or copy shares the members
//! that had been read by then, and has its own of the rest.

use super::Term;

impl Term {
    /// For a member that is being read. Its holder keeps the mark.
    pub fn read(&mut self) -> Self {
        self.set_unread(false);
        self.clone()
    }

    pub(super) fn into_unread(mut self) -> Self {
        self.set_unread(true);
        self
    }

    /// What a copy of this member's holder gets.
    pub(super) fn for_copy(&self) -> Self {
        match self {
            _ if self.is_literal() => self.clone(),
            Self::List(list) if list.is_unread => Self::List(list.copy()),
            Self::Dict(dict) if dict.is_unread => Self::Dict(dict.copy()),
            _ => self.clone(),
        }
    }

    pub fn set_unread(&mut self, is_unread: bool) {
        match self {
            Self::List(list) => list.is_unread = is_unread,
            Self::Dict(dict) => dict.is_unread = is_unread,
            _ => {}
        }
    }
}

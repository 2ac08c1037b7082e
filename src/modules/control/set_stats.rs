//! `set_stats`

use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::value::{Map, map};

pub const MODULE: Module = Module::action::<SetStats>(
    "ansible.builtin.set_stats",
    "Record values for the end of the run, and for the later jobs of an AWX workflow.",
    Place::Engine,
    Conduct::Reads,
);

arguments! {
    struct SetStats {
        /// The values, by name.
        data: Option<Map>,
        /// Keep them for each host, rather than for the run.
        per_host: bool = default("false"),
        /// Add each to what is there already, rather than replace it.
        aggregate: bool = default("true"),
    }
}

impl Action for SetStats {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, _: &Call) -> Result<Outcome> {
        let data = self.data.unwrap_or_default();
        data.keys().try_for_each(crate::vars::check_name)?;
        let stats = map! { "data" => data, "per_host" => self.per_host, "aggregate" => self.aggregate };
        Ok(Outcome::ok().with("ansible_stats", stats))
    }
}

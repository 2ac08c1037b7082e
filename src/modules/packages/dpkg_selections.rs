//! `dpkg_selections`: puts a package on hold, or marks it for dpkg in another way.

use super::transaction::{USUAL_LOCK_TIMEOUT, unattended, when_unlocked};
use crate::error::{Error, Result};
use crate::modules::system::tools::{check_name, query_text, tool};
use crate::modules::{Call, Context, Decision, Diff, Module, Outcome, Place, Resource, arguments, choices};

pub const MODULE: Module = Module::resource::<DpkgSelections>(
    "ansible.builtin.dpkg_selections",
    "Holds or releases a Debian package",
    Place::Host,
);

choices! { enum Selection { Install = "install", Hold = "hold", Deinstall = "deinstall", Purge = "purge" } }

arguments! {
    struct DpkgSelections {
        /// The package, which dpkg must know.
        name: String,
        /// The mark to give it. Nothing is installed or removed.
        selection: Selection,
    }
}

impl Resource for DpkgSelections {
    /// Lines of a package's name and its mark.
    type Observed = String;
    type Plan = String;

    async fn observe(&self, context: &Context) -> Result<String> {
        check_name("a package", &self.name)?;
        query_text(&context.observer, tool(["dpkg", "--get-selections", &self.name])).await
    }

    fn decide(&self, listing: String) -> Result<Decision<String>> {
        let wanted = self.selection.as_str();
        let marks: Vec<(&str, &str)> = listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(name, mark)| (name, mark.trim()))
            .collect();
        if marks.is_empty() {
            return Err(Error::failed(format!("dpkg knows no package called '{}'", self.name))
                .with_hint("install it first"));
        }
        let before = marks.iter().map(|(_, mark)| *mark).find(|mark| *mark != wanted).unwrap_or(wanted);
        let outcome = Outcome::ok().with("before", before).with("after", wanted);
        if before == wanted {
            return Ok(Decision::keep(outcome));
        }
        let selections: String = marks.iter().map(|(name, _)| format!("{name} {wanted}\n")).collect();
        Ok(Decision::change(
            selections,
            outcome.with_diff(Diff::new(&self.name, format!("{before}\n"), format!("{wanted}\n"))),
        ))
    }

    async fn apply(&self, selections: String, call: &Call, _: &mut Outcome) -> Result<()> {
        let command = unattended(["dpkg", "--set-selections"]).stdin(selections);
        when_unlocked(call, command, USUAL_LOCK_TIMEOUT).await?.require_success("dpkg").map(drop)
    }
}

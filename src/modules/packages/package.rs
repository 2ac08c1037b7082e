//! `package`: hands over to the module for the host's package manager.

use crate::error::{Error, Result};
use crate::modules::arguments::Rest;
use crate::modules::system::facts;
use crate::modules::{Action, Call, Module, Outcome, arguments, registry};
use crate::value::Value;

pub const MODULE: Module = Module::action::<Package>(
    "ansible.builtin.package",
    "Installs or removes packages with the host's package manager",
);

arguments! {
    struct Package {
        /// The packages.
        name: Option<Value>,
        /// `present`, `absent`, or any other state that the manager's module takes.
        state: Option<String>,
        /// The manager's module. `auto` follows the variable `ansible_package_use`, or else the fact `pkg_mgr`.
        r#use: String = default("auto"),
        /// Any other argument of that module.
        others: Rest,
    }
}

impl Action for Package {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let manager = match (self.r#use.as_str(), call.variable("ansible_package_use")?) {
            ("auto", Some(chosen)) => chosen.to_string(),
            ("auto", None) => facts::manager(call, "pkg_mgr").await?,
            (chosen, _) => chosen.to_owned(),
        };
        let module =
            registry::find(&manager).filter(|module| module.name != MODULE.name).ok_or_else(|| {
                Error::failed(format!("there is no module for the package manager '{manager}'"))
                    .with_hint("only apt is built in; run any other with the command module")
            })?;
        let mut supplied = self.others.0;
        supplied.extend(self.name.map(|name| ("name".into(), name)));
        supplied.extend(self.state.map(|state| ("state".into(), state.into())));
        module.run(supplied, call).await
    }
}

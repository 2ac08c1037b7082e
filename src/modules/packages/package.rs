//! `package`: hands over to the module for the host's package manager.

use crate::bridge::Route;
use crate::error::{Error, Result};
use crate::modules::arguments::Rest;
use crate::modules::system::facts;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments, bridged, registry};
use crate::value::Value;

pub const MODULE: Module = Module::action::<Package>(
    "ansible.builtin.package",
    "Installs or removes packages with the host's package manager",
    Place::Host,
    Conduct::Converges,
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
        let mut supplied = self.others.0;
        supplied.extend(self.name.map(|name| ("name".into(), name)));
        supplied.extend(self.state.map(|state| ("state".into(), state.into())));
        let bridge = &call.services.bridge;
        let reason = match bridge.route(&manager, &[], registry::full_name) {
            Route::Native(name) => match registry::find(name).filter(|module| module.name != MODULE.name) {
                Some(module) => return module.run(supplied, call).await,
                None => Error::failed("it names this module itself"),
            },
            Route::Bridged(_) => match bridge.usable() {
                Ok(_) => return bridged::run(&manager, supplied, call).await,
                Err(reason) => reason,
            },
            Route::Missing(reason) => reason,
        };
        Err(reason.context(format!("there is no module for the package manager '{manager}'")))
    }
}

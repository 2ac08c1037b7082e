//! `rplay.talos.certificate_info`: when the certificates in a talosconfig and a kubeconfig expire.

use std::path::Path;

use crate::error::{Error, Result};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::talos::cluster::kubeconfig;
use crate::talos::config::{Talosconfig, expiry};
use crate::value::{Map, map};
use crate::{files, yaml};

pub const MODULE: Module = Module::action::<CertificateInfo>(
    "rplay.talos.certificate_info",
    "Give the `certificates` of a talosconfig and a kubeconfig, each with when it `expires`, or a `problem`",
    Place::Controller,
    Conduct::Reads,
);

arguments! {
    struct CertificateInfo {
        /// Its current context counts. A file that does not exist is passed over.
        talosconfig: String,
        /// A file that does not exist is passed over.
        kubeconfig: Option<String>,
        /// The context in it, if not its current one.
        context: Option<String>,
    }
}

/// A client's certificate and its authority's, as base64 of PEM. A kubeconfig may log in by other means.
type Certificates = [Option<String>; 2];

impl Action for CertificateInfo {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let text = |path: &Path| match call.planned_file(path).filter(|_| !path.exists()) {
            Some(planned) => Some(Ok(planned.to_string())),
            None => path.exists().then(|| files::read_text(path)),
        };
        let mut certificates = Vec::new();
        let path = call.local_path(&self.talosconfig);
        if let Some(text) = text(&path) {
            let found = text.and_then(|text| {
                let file = Talosconfig::parse(&text, &path)?;
                let context = file.context(None)?;
                Ok([Some(context.crt.clone()), Some(context.ca.clone())])
            });
            certificates.extend(describe(["talosconfig", "Talos CA"], found));
        }
        if let Some(text) = self.kubeconfig.as_ref().and_then(|path| text(&call.local_path(path))) {
            // The parser's own message may quote a key.
            let unreadable = |_| Error::failed("it is not YAML");
            let file = text.and_then(|text| yaml::data(&text, "the kubeconfig").map_err(unreadable));
            let found = file.map(|file| kubeconfig::certificates(&file, self.context.as_deref()));
            certificates.extend(describe(["kubeconfig", "Kubernetes CA"], found));
        }
        Ok(Outcome::ok().with("certificates", certificates))
    }
}

fn describe(names: [&str; 2], found: Result<Certificates>) -> Vec<Map> {
    let row = |name: &str, expires: Result<i64>| match expires {
        Ok(second) => map! { "name" => name, "expires" => second },
        Err(error) => map! { "name" => name, "problem" => error.message() },
    };
    match found {
        Ok(pair) => {
            names.iter().zip(pair).filter_map(|(name, text)| Some(row(name, expiry(&text?)))).collect()
        }
        Err(error) => vec![row(names[0], Err(error))],
    }
}

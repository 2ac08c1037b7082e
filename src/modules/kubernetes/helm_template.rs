//! `kubernetes.core.helm_template`

use super::chart::ChartArguments;
use super::connection::locate_helm;
use super::display;
use crate::error::{Context, Result};
use crate::kube::{helm, patiently};
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};

pub const MODULE: Module = Module::action::<HelmTemplate>(
    "kubernetes.core.helm_template",
    "Render a Helm chart.",
    Place::Controller,
    Conduct::Converges,
)
.aliases(&["community.kubernetes.helm_template"]);

/// For a chart repository that is away.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);

arguments! {
    struct HelmTemplate {
        chart: ChartArguments,
        /// The release's name.
        release_name: Option<String> = aliases(&["name"]),
        /// Its namespace.
        release_namespace: Option<String>,
        /// Leave out the hooks.
        disable_hook: bool = default("false"),
        /// Include the chart's `crds` folder.
        include_crds: bool = default("false"),
        /// Render only these templates.
        show_only: Vec<String> = default(""),
        /// Write the result into this folder instead of returning it.
        output_dir: Option<String>,
        /// The `helm` program, if it is not on the PATH.
        binary_path: Option<String>,
    }
}

impl Action for HelmTemplate {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let helm = locate_helm(call, self.binary_path.as_deref())?;
        // As in kubernetes.core, whose users write `changed_when: false`.
        let mut outcome = Outcome::changed();
        let (chart, values) = (self.chart.chart(call)?, self.chart.values(call, &mut outcome.warnings)?);
        self.chart.prepare(call, &helm, &chart).await?;
        let mut arguments = [vec!["template".to_owned()], chart.flags(), values.flags()].concat();
        arguments.extend(helm::switches([
            (self.disable_hook, "--no-hooks"),
            (self.include_crds, "--include-crds"),
        ]));
        arguments.extend(self.release_namespace.iter().map(|namespace| format!("--namespace={namespace}")));
        arguments.extend(self.show_only.iter().map(|template| format!("--show-only={template}")));
        let folder =
            self.output_dir.iter().filter(|_| !call.check_mode).map(|folder| call.local_path(folder));
        arguments.extend(folder.map(|folder| format!("--output-dir={}", folder.display())));
        arguments.push("--".to_owned());
        arguments.extend(self.release_name.into_iter().chain([chart.reference]));
        if !call.check_mode {
            crate::gate::pass()?;
        }
        let output =
            patiently(PATIENCE, call.progress.clone(), helm.run(&arguments, &values.input())).await?;
        let output = output.checked().context("cannot render the chart")?;
        helm::objects(&output.stdout).iter().flatten().for_each(display::mask_secret);
        let outcome = outcome.with("command", output.command).with("rc", 0);
        Ok(outcome.with("stdout", output.stdout).with("stderr", output.stderr))
    }
}

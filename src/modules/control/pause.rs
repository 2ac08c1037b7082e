//! `pause`

use std::io::IsTerminal;

use jiff::Zoned;

use crate::error::{Error, Result};
use crate::modules::arguments::seconds;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::secrets::masker;
use crate::secrets::prompt;
use crate::value::map;

pub const MODULE: Module = Module::action::<Pause>(
    "ansible.builtin.pause",
    "Wait for a time, or for an answer.",
    Place::Engine,
    Conduct::Reads,
)
.once_per_play();

arguments! {
    struct Pause {
        /// How many minutes to wait.
        minutes: Option<f64>,
        /// How many seconds to wait; at least one.
        seconds: Option<f64>,
        /// What to ask. The answer is the result's `user_input`.
        prompt: Option<String>,
        /// Show the answer as it is typed. A hidden answer is masked in all output.
        echo: bool = default("true"),
    }
}

impl Action for Pause {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let start = Zoned::now();
        let mut outcome = Outcome::ok();
        let mut answer = String::new();
        match (self.minutes.map(|minutes| minutes.trunc() * 60.0), self.seconds) {
            (Some(_), Some(_)) => {
                return Err(Error::failed("parameters are mutually exclusive: minutes|seconds"));
            }
            (Some(length), None) | (None, Some(length)) => {
                let length = seconds(length.trunc().max(1.0));
                call.report_progress(format!("Pausing for {} seconds", length.as_secs()));
                self.prompt.iter().for_each(|prompt| call.report_progress(prompt));
                tokio::time::sleep(length).await;
            }
            (None, None) if std::io::stdin().is_terminal() => {
                let question =
                    self.prompt.as_deref().unwrap_or("Press enter to continue, Ctrl+C to interrupt");
                answer = prompt::ask(format!("{}:\n", masker().mask(question)), self.echo).await?;
                if !self.echo {
                    masker().add(&answer);
                }
            }
            (None, None) => outcome
                .warnings
                .push("Not waiting for response to prompt as stdin is not interactive".to_owned()),
        }
        let stop = Zoned::now();
        let elapsed = start.duration_until(&stop).as_secs_f64();
        let (amount, unit) =
            if self.seconds.is_some() { (elapsed, "seconds") } else { (elapsed / 60.0, "minutes") };
        let moment = |time: &Zoned| time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
        Ok(outcome.with_fields(map! {
            "rc" => 0,
            "stdout" => format!("Paused for {amount:.2} {unit}"),
            "stderr" => "",
            "start" => moment(&start),
            "stop" => moment(&stop),
            "delta" => elapsed as u64,
            "echo" => self.echo,
            "user_input" => answer,
        }))
    }
}

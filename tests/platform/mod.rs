//! The shipped platform playbooks, against a real API server and the stand-in charts.

mod cilium_first;
mod components;
mod cutover;
mod install;
mod settings;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;

use crate::lab::charts::{ChartRepository, SECRET_PREFIX};
use crate::lab::kubernetes::{ArgoCd, Cluster, GitServer, Node, Options, Stranger};
use crate::support::{Project, Run, tool};

const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";

/// A control plane and fourteen releases are costly, so the steps share them.
#[test]
fn the_platform_installs_and_is_handed_to_argo_cd() {
    let lab = Lab::start();
    install::a_dry_run_changes_nothing(&lab);
    install::a_failure_holds_back_its_dependants(&lab);
    install::everything_installs_in_order(&lab);
    install::a_second_run_changes_nothing(&lab);
    install::each_tag_selects_its_own(&lab);
    install::changes_reach_the_cluster(&lab);
    install::the_probes_prove_it_and_leave_nothing(&lab);
    let git = GitServer::of(&lab.site);
    cutover::refuses_what_argo_cd_has_not_compared(&lab);
    let _argo_cd = ArgoCd::start(&lab.cluster, &git);
    components::one_of_your_own_takes_a_few_lines(&lab, &git);
    cutover::refuses_what_is_not_as_in_git_or_not_healthy(&lab, &git);
    cutover::hands_everything_over_in_one_command(&lab);
    crate::power::assert_row(&lab.play("playbooks/status.yml", &[]), "  cilium", "Argo CD, Synced, Healthy");
    cutover::a_push_takes_effect_and_deletes_no_data(&lab, &git);
    cutover::removes_stale_applications_on_request(&lab);
    components::one_that_is_off_is_reported_and_can_be_removed(&lab);
    cutover::takes_everything_back(&lab);
}

struct Lab {
    cluster: Cluster,
    site: Project,
    charts: ChartRepository,
    _stranger: Stranger,
}

impl Lab {
    fn start() -> Self {
        let (cluster, charts, site) =
            (Cluster::start(Options::default()), ChartRepository::start(), Project::site());
        cluster.register_node(&Node::worker("node1"));
        charts.configure(&site);
        site.copy(cluster.kubeconfig(), "talos/kubeconfig");
        site.write(
            "inventory/host_vars/localhost/optional.yml",
            "noble_newt_install: true\nnoble_authentik_install: true\nnoble_velero_install: true\n",
        );
        let (helm, log) = (tool("helm"), site.path("helm.log"));
        let (helm, log) = (helm.display(), log.display());
        let recorder = format!(
            "#!/bin/sh\necho \"start $*\" >>'{log}'\n'{helm}' \"$@\" || exit\necho \"end $*\" >>'{log}'\n"
        );
        site.write_executable("helm", &recorder).provide("helm", &site.path("helm"));
        let stranger = Stranger::start();
        stranger.become_default_of(&site);
        Self { cluster, site, charts, _stranger: stranger }
    }

    fn play(&self, playbook: &str, arguments: &[&str]) -> Run {
        self.site.write("helm.log", "");
        self.site.rplay(&[&[playbook], arguments].concat()).never_prints(SECRET_PREFIX)
    }

    fn noble(&self, arguments: &[&str]) -> Run {
        self.play("playbooks/noble.yml", arguments)
    }

    /// The last run's `helm upgrade --install` calls, as "start NAME" and "end NAME".
    fn upgrades(&self) -> Vec<String> {
        let log = self.site.read("helm.log");
        assert!(!log.contains(SECRET_PREFIX), "{log}");
        let event = |line: &str| {
            let name =
                line.split_once(" upgrade --install ")?.1.split(' ').find(|it| !it.starts_with('-'))?;
            Some(format!("{} {name}", line.split(' ').next()?))
        };
        log.lines().filter_map(event).collect()
    }

    fn cutover(&self, variables: &str) -> Run {
        self.play("playbooks/argocd_cutover.yml", &["-e", variables])
    }

    #[track_caller]
    fn get(&self, path: &str) -> Json {
        self.cluster.get(path).unwrap_or_else(|| panic!("there is no {path}"))
    }

    #[track_caller]
    fn application(&self, name: &str) -> Json {
        self.get(&format!("{APPLICATIONS}/{name}"))
    }

    #[track_caller]
    fn secret(&self, namespace: &str, name: &str, key: &str) -> String {
        let secret = self.get(&format!("/api/v1/namespaces/{namespace}/secrets/{name}"));
        String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap()).unwrap()
    }
}

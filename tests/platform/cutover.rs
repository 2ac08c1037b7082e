//! Steps that run playbooks/argocd_cutover.yml, against the stand-in for Argo CD's controller.

use serde_json::{Value as Json, json};

use super::{APPLICATIONS, Lab};
use crate::lab::kubernetes::GitServer;
use crate::lab::talos::wait_until;

const ROOT: &str = "noble-bootstrap-root";
const ALL: &str = "noble_argocd_cutover_leaves=all";
const TRAEFIK: &str = "clusters/noble/bootstrap/traefik/values.yaml";
const SERVICE: &str = "/api/v1/namespaces/traefik/services/traefik";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/traefik/deployments/traefik";

impl Lab {
    fn patch(&self, name: &str, patch: Json) {
        self.cluster.patch(&format!("{APPLICATIONS}/{name}"), patch);
    }

    fn policy(&self, name: &str) -> Json {
        self.application(name)["spec"]["syncPolicy"].clone()
    }

    fn ports(&self) -> Json {
        self.get(SERVICE)["spec"]["ports"]
            .as_array()
            .unwrap()
            .iter()
            .map(|port| port["port"].clone())
            .collect()
    }

    fn managers(&self, path: &str) -> Vec<String> {
        let entries = self.get(path)["metadata"]["managedFields"].as_array().unwrap().clone();
        let own = entries.iter().filter(|entry| entry["subresource"].is_null());
        own.map(|entry| entry["manager"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    fn assert_nothing_is_automated(&self) {
        let all = self.get(APPLICATIONS)["items"].as_array().unwrap().clone();
        assert!(all.iter().all(|application| application["spec"]["syncPolicy"]["automated"].is_null()));
    }
}

/// The controller does not run yet.
pub fn refuses_what_argo_cd_has_not_compared(lab: &Lab) {
    lab.cutover("noble_argocd_cutover_timeout=1").exits(2).prints("noble-bootstrap-root has no status");
    lab.cutover("noble_argocd_cutover_leaves=cilum").exits(2).prints("cilum");
    lab.assert_nothing_is_automated();
}

pub fn refuses_what_is_not_as_in_git_or_not_healthy(lab: &Lab, git: &GitServer) {
    let branch = |name: &str| lab.patch(ROOT, json!({"spec": {"source": {"targetRevision": name}}}));
    branch("gone");
    lab.cutover("a=b").exits(2).prints("reports ComparisonError: repository not found");
    branch("main");
    lab.cutover("noble_argocd_cutover_leaves=traefik noble_argocd_cutover_timeout=0")
        .exits(2)
        .prints("noble-traefik");
    let is_compared =
        |name| lab.application(name)["metadata"]["annotations"]["argocd.argoproj.io/refresh"].is_null();
    wait_until("the refresh is done", || is_compared(ROOT) && is_compared("noble-traefik"));
    std::thread::sleep(std::time::Duration::from_secs(1));
    let dry = ["--check", "-e", "noble_argocd_cutover_max_age=0"];
    lab.play("playbooks/argocd_cutover.yml", &dry).exits(2).prints("is stale");

    // Git differs from what was installed. The checkout is as installed, and does not count.
    let values = lab.site.read(TRAEFIK);
    lab.site.write(
        TRAEFIK,
        values
            .replace("  web:\n", "  web:\n    expose: {default: false}\n")
            .replace("replicas: 2", "replicas: 3"),
    );
    git.push(&lab.site);
    lab.site.write(TRAEFIK, &values);
    lab.cutover(ALL)
        .exits(2)
        .prints("noble-traefik is OutOfSync by more than Argo CD's marks")
        .prints("+  replicas: 3")
        .prints("-    port: 80")
        .never_prints("noble-cilium is");
    git.push(&lab.site);

    let server = "/apis/apps/v1/namespaces/argocd/deployments/argocd-server";
    let run_image = |image: &str, deadline: u32| {
        let pod = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
        lab.cluster.patch(server, json!({"spec": {"progressDeadlineSeconds": deadline, "template": pod}}));
    };
    run_image("missing", 1);
    lab.cutover(&format!("{ALL} noble_argocd_cutover_allow_out_of_sync=true"))
        .exits(2)
        .prints("noble-argocd is Degraded");
    run_image("stand-in", 600);
    wait_until("the Deployment has recovered", || {
        !lab.get(server).to_string().contains("ProgressDeadlineExceeded")
    });
    lab.assert_nothing_is_automated();
}

pub fn hands_everything_over_in_one_command(lab: &Lab) {
    let options = json!(["CreateNamespace=true", "Prune=confirm", "Validate=false"]);
    lab.patch(ROOT, json!({"spec": {"syncPolicy": {"syncOptions": options}}}));
    lab.play("playbooks/argocd_cutover.yml", &["--check", "--diff"]).succeeds().prints("selfHeal: true");
    lab.assert_nothing_is_automated();

    let pods = lab.get(DEPLOYMENT)["spec"].clone();
    lab.cutover(ALL).succeeds();
    let automated = json!({"prune": true, "selfHeal": true});
    for application in lab.get(APPLICATIONS)["items"].as_array().unwrap() {
        assert_eq!(application["spec"]["syncPolicy"]["automated"], automated, "{application}");
        assert_eq!(application["status"]["sync"]["status"], "Synced", "{application}");
    }
    assert_eq!(
        (lab.managers(SERVICE), &lab.get(DEPLOYMENT)["spec"]),
        (vec!["argocd-controller".to_owned()], &pods)
    );
    lab.cutover(ALL).succeeds().recap("localhost", "changed=0");
    lab.noble(&[]).succeeds().prints("Left to Argo CD: cilium, metallb").recap("localhost", "changed=0");
    assert_eq!(lab.upgrades(), [""; 0]);
    assert_eq!(lab.policy(ROOT), json!({"automated": automated, "syncOptions": options}));
    lab.play("playbooks/post_deploy.yml", &["--check"])
        .succeeds()
        .prints("\n  cert-manager: left to Argo CD\n");

    let leaf = "clusters/noble/bootstrap/argocd/app-of-apps/traefik.yaml";
    let current = lab.site.read(leaf);
    lab.site.write(leaf, current.replace("targetRevision: 41.", "targetRevision: 9."));
    lab.noble(&["-t", "argocd"]).exits(2).prints("this checkout would take it back to 9.");
    lab.site.write(leaf, current);
}

pub fn a_push_takes_effect_and_deletes_no_data(lab: &Lab, git: &GitServer) {
    let (values, claim) =
        (lab.site.read(TRAEFIK), "/api/v1/namespaces/traefik/persistentvolumeclaims/traefik");
    let push = |text: &str| {
        lab.site.write(TRAEFIK, text);
        git.push(&lab.site);
    };
    let without_web = values
        .replace("  web:\n", "  websecure: {exposedPort: 8443}\n  web:\n    expose: {default: false}\n");
    push(&format!("{without_web}persistence: {{enabled: true}}\n"));
    let state = || lab.application("noble-traefik")["status"]["operationState"].clone();
    wait_until("the push is synced", || lab.cluster.get(claim).is_some() || state()["phase"] == "Failed");
    wait_until("the sync has ended", || lab.application("noble-traefik")["operation"].is_null());
    assert_eq!(lab.ports(), json!([8443]), "{}", state());

    push(&without_web.replace("replicas: 2", "replicas: 0"));
    wait_until("the prune is decided", || state()["phase"] == "Failed" || lab.cluster.get(claim).is_none());
    assert!(state()["message"].as_str().unwrap().contains("delete the object yourself"), "{}", state());
    assert_eq!(
        (&lab.get(claim)["metadata"]["deletionTimestamp"], &lab.get(DEPLOYMENT)["spec"]["replicas"]),
        (&Json::Null, &json!(0))
    );
    lab.cluster.delete(claim);
    git.push(&lab.site);
    wait_until("the rest is pruned", || {
        lab.cluster.get("/api/v1/namespaces/traefik/configmaps/traefik-storage").is_none()
    });
    lab.site.write(TRAEFIK, values);
}

pub fn removes_stale_applications_on_request(lab: &Lab) {
    let path = format!("{APPLICATIONS}/noble-platform");
    let metadata =
        json!({"name": "noble-platform", "finalizers": ["resources-finalizer.argocd.argoproj.io"]});
    let mut spec = lab.application("noble-velero")["spec"].clone();
    spec["syncPolicy"] = json!({});
    let stale = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec});
    lab.cluster.apply(&path, stale);
    wait_until("it has a hook", || lab.get(&path).to_string().contains("pre-delete-finalizer"));
    let only = "noble_argocd_cutover_root=false";
    lab.cutover(only).succeeds().prints("noble-platform").recap("localhost", "changed=0");
    lab.cutover(&format!("{only} noble_argocd_remove_stale=noble-cilium")).exits(2).prints("not stale");
    lab.cutover(&format!("{only} noble_argocd_remove_stale=noble-platform")).succeeds();
    assert_eq!(lab.cluster.get(&path), None);
    assert_eq!(lab.get("/apis/batch/v1/namespaces/velero/jobs")["items"], json!([]));
}

/// Git still has Traefik at no replicas and another port, and the checkout is as it was at first.
pub fn takes_everything_back(lab: &Lab) {
    lab.cutover(&format!("{ALL} noble_argocd_cutover_undo=true")).succeeds();
    lab.assert_nothing_is_automated();
    lab.noble(&[]).succeeds().never_prints("Left to Argo CD");
    assert_eq!((lab.ports(), &lab.get(DEPLOYMENT)["spec"]["replicas"]), (json!([80, 443]), &json!(2)));
    assert!(!lab.managers(SERVICE).contains(&"argocd-controller".to_owned()));
    lab.noble(&[]).succeeds().recap("localhost", "changed=0");
}

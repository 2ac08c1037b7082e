//! Steps that run playbooks/argocd_cutover.yml. No Argo CD controller runs, so they write its statuses.

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{APPLICATIONS, Lab};
use crate::support::Run;

const ROOT: &str = "noble-bootstrap-root";
const LEAF: &str = "noble-cert-manager";
const NAME_LEAF: &str = "noble_argocd_cutover_leaves=cert_manager";

impl Lab {
    fn cutover(&self, variables: &str) -> Run {
        self.play("playbooks/argocd_cutover.yml", &["-e", variables])
    }

    fn patch(&self, name: &str, patch: Json) {
        self.cluster.patch(&format!("{APPLICATIONS}/{name}"), patch);
    }

    fn report_clean(&self, name: &str) {
        let spec = &self.application(name)["spec"];
        let compared = json!({"source": spec["source"], "sources": spec["sources"]});
        let status = json!({
            "reconciledAt": Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            "sync": {"status": "Synced", "comparedTo": compared},
            "health": {"status": "Healthy"},
            "conditions": null,
        });
        self.patch(name, json!({"status": status}));
    }

    fn policy(&self, name: &str) -> Json {
        self.application(name)["spec"]["syncPolicy"].clone()
    }
}

pub fn refuses_what_argo_cd_has_not_compared(lab: &Lab) {
    lab.play("playbooks/argocd_cutover.yml", &[]).exits(2).prints("has no status");
    for (status, complaint) in [
        (json!({"reconciledAt": "2020-01-01T00:00:00Z"}), "is stale"),
        (json!({"sync": {"comparedTo": {"source": {"targetRevision": "old"}}}}), "is stale"),
        (
            json!({"conditions": [{"type": "ComparisonError", "message": "no access"}]}),
            "ComparisonError: no access",
        ),
        (json!({"sync": {"status": "Unknown"}}), "is Unknown"),
        (json!({"sync": {"status": "OutOfSync"}}), "is OutOfSync"),
    ] {
        lab.report_clean(ROOT);
        lab.patch(ROOT, json!({"status": status}));
        lab.play("playbooks/argocd_cutover.yml", &[]).exits(2).prints(complaint);
    }
    lab.report_clean(ROOT);
    lab.cutover(NAME_LEAF).exits(2).prints("noble-cert-manager has no status");
    lab.cutover("noble_argocd_cutover_leaves=cilum").exits(2).prints("cilum");
    assert!(!lab.get(APPLICATIONS).to_string().contains("automated"));
}

pub fn hands_over_and_takes_back(lab: &Lab) {
    let options = json!(["CreateNamespace=true", "PruneLast=true"]);
    lab.patch(ROOT, json!({"spec": {"syncPolicy": {"syncOptions": options}}}));
    lab.report_clean(ROOT);
    lab.report_clean(LEAF);
    lab.play("playbooks/argocd_cutover.yml", &["--check", "--diff"]).succeeds().prints("selfHeal: true");
    assert_eq!(lab.policy(ROOT), json!({"syncOptions": options}));

    lab.cutover(NAME_LEAF).succeeds();
    lab.cutover(NAME_LEAF).succeeds().recap("localhost", "changed=0");
    let values = "clusters/noble/bootstrap/cert-manager/values.yaml";
    lab.site.write(values, lab.site.read(values) + "replicaCount: 2\n");
    lab.noble(&[]).succeeds().prints("Left to Argo CD: cert-manager").recap("localhost", "changed=0");
    assert_eq!(lab.upgrades(), [""; 0]);
    let automated = json!({"prune": true, "selfHeal": true});
    assert_eq!(lab.policy(ROOT), json!({"automated": automated, "syncOptions": options}));
    assert_eq!(lab.policy(LEAF)["automated"], automated);
    assert_eq!(lab.policy("noble-cilium")["automated"], Json::Null);
    lab.play("playbooks/post_deploy.yml", &[]).succeeds().prints("cert-manager: left to Argo CD");

    lab.cutover(&format!("{NAME_LEAF} noble_argocd_cutover_undo=true")).succeeds();
    assert_eq!(lab.policy(ROOT), json!({"syncOptions": options}));
    lab.noble(&["-t", "cert_manager"]).succeeds().never_prints("Left to Argo CD");
    assert_eq!(lab.upgrades(), ["start cert-manager", "end cert-manager"]);
}

pub fn removes_stale_applications_on_request(lab: &Lab) {
    let path = format!("{APPLICATIONS}/noble-platform");
    // With this finalizer left on, Argo CD would delete the workloads; here, the object would stay.
    let metadata =
        json!({"name": "noble-platform", "finalizers": ["resources-finalizer.argocd.argoproj.io"]});
    let stale = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata});
    lab.cluster.apply(&path, stale);
    let only = "noble_argocd_cutover_root=false";
    lab.cutover(only).succeeds().prints("noble-platform").recap("localhost", "changed=0");
    lab.cutover(&format!("{only} noble_argocd_remove_stale=noble-cilium")).exits(2).prints("not stale");
    lab.cutover(&format!("{only} noble_argocd_remove_stale=noble-platform")).succeeds();
    assert_eq!(lab.cluster.get(&path), None);
}

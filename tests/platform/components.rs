//! Steps that add a component, switch one off and remove it.

use serde_json::json;

use super::{APPLICATIONS, Lab};
use crate::lab::charts::SECRET_PREFIX;
use crate::lab::kubernetes::GitServer;

pub fn one_of_your_own_takes_a_few_lines(lab: &Lab, git: &GitServer) {
    let lines = format!(
        "my-shop:\n  chart: {}/demo\n  version: 1.1.0\n  plain_http: true\n  needs: [longhorn]\n  \
         secrets:\n    till: {{pin: SHOP_PIN}}\n",
        lab.charts.oci_url()
    );
    lab.site
        .write("clusters/noble/components.yml", lines)
        .write("clusters/noble/bootstrap/my-shop/values.yaml", "greeting: hello\n");
    let own_source = ["-t", "my_shop", "-e", "noble_chart_mirror="];
    lab.noble(&own_source).exits(2).prints("SHOP_PIN is not set, and my-shop needs it");
    lab.site.write(".env", format!("{}\nSHOP_PIN={SECRET_PREFIX}pin\n", lab.site.read(".env")));
    lab.noble(&[&own_source[..], &["-vvv"]].concat())
        .succeeds()
        .prints("Install my-shop]")
        .never_prints("WARNING");
    assert!(lab.site.read("helm.log").contains("oci://"));
    assert_eq!(lab.get("/api/v1/namespaces/my-shop/configmaps/my-shop")["data"]["greeting"], "hello");
    assert_eq!(lab.secret("my-shop", "till", "pin"), format!("{SECRET_PREFIX}pin"));
    lab.noble(&["--skip-tags", "my_shop"]).succeeds().never_prints("my-shop]");
    assert_eq!(lab.application("noble-my-shop")["spec"]["sources"][0]["targetRevision"], "1.1.0");
    git.push(&lab.site);
}

pub fn one_that_is_off_is_reported_and_can_be_removed(lab: &Lab) {
    let remove = |variables: &str| lab.play("playbooks/noble_remove.yml", &["-e", variables]);
    let claim = "/api/v1/namespaces/velero/persistentvolumeclaims/data-velero-cache-0";
    remove("noble_remove=velero").exits(2).prints("First set noble_velero_install to false");
    remove("noble_remove=loki noble_loki_install=false").exits(2).prints("These need loki: fluent-bit");
    lab.site.write(
        "inventory/host_vars/localhost/without.yml",
        "noble_velero_install: false\nnoble_my_shop_install: no\n",
    );
    lab.noble(&["-t", "noble", "-e", "noble_loki_install=false"])
        .succeeds()
        .prints("velero is switched off, but still installed")
        .prints("loki is switched off, but still installed")
        .prints("my-shop is switched off");

    lab.play("playbooks/noble_remove.yml", &["-e", "noble_remove=velero", "--check"]).succeeds();
    lab.get("/apis/apps/v1/namespaces/velero/statefulsets/velero-cache");
    remove("noble_remove=velero").succeeds().prints("CustomResourceDefinition backups.velero.io");
    for gone in
        ["/apis/apps/v1/namespaces/velero/statefulsets/velero-cache", &format!("{APPLICATIONS}/noble-velero")]
    {
        assert_eq!(lab.cluster.get(gone), None);
    }
    assert_eq!(lab.get("/apis/batch/v1/namespaces/velero/jobs")["items"], json!([]));
    lab.noble(&["-t", "velero"]).succeeds().never_prints("still installed");
    let metadata = lab.get(claim)["metadata"].clone();
    assert!(metadata["deletionTimestamp"].is_null() && metadata["ownerReferences"].is_null(), "{metadata}");

    remove("noble_remove=velero,my_shop noble_remove_data=true").succeeds();
    assert_eq!((lab.cluster.get(claim), lab.cluster.get("/api/v1/namespaces/my-shop")), (None, None));
}

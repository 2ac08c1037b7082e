//! What a kubelet, a load balancer and a storage driver would do, as far as the API can tell.
//!
//! No container runs. A pod's fate is written in the pod:
//! - an image whose name contains `missing` is never pulled;
//! - the annotation `lab.test/creates` holds a JSON object from API path to manifest. They are applied
//!   after the pod is ready, as an operator registers its CRDs.
//!
//! Nothing happens to a pod whose node has the condition Ready at `Unknown`: its kubelet is gone.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::api::{Answer, Api};

pub async fn run(api: Api) {
    tokio::join!(
        api.follow("/api/v1/pods", tend_pod),
        api.follow("/api/v1/services", give_address),
        api.follow("/api/v1/persistentvolumeclaims", provide_volume),
    );
}

pub fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

async fn tend_pod(api: Api, pod: Json) -> Answer {
    let path = path_of("pods", &pod);
    if let Some(node) = pod["spec"]["nodeName"].as_str() {
        let node = api.get(&format!("/api/v1/nodes/{node}")).await?.unwrap_or_default();
        if node["status"]["conditions"][0]["status"] == "Unknown" {
            return Ok(None);
        }
    }
    if !pod["metadata"]["deletionTimestamp"].is_null() {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
        return api.delete(&path, &options).await;
    }
    if pod["spec"]["nodeName"].is_null() {
        return Ok(None);
    }
    let containers = pod["spec"]["containers"].as_array().unwrap();
    let missing = containers.iter().any(|container| text(&container["image"]).contains("missing"));
    let phase = match text(&pod["spec"]["restartPolicy"]) {
        _ if missing => "Pending",
        "Always" => "Running",
        _ => "Succeeded",
    };
    let reported = !pod["status"]["containerStatuses"].is_null();
    if reported && (pod["status"]["phase"] != "Pending" || missing) {
        return Ok(None);
    }
    let ready = if phase == "Running" { "True" } else { "False" };
    let status = json!({
        "phase": phase,
        "startTime": now(),
        "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": now()}],
        "containerStatuses": containers.iter().map(|each| container_status(each, phase)).collect::<Json>(),
    });
    let answer = api.patch(&format!("{path}/status"), &json!({"status": status})).await;
    if let Some(manifests) = pod["metadata"]["annotations"]["lab.test/creates"].as_str().filter(|_| !missing)
    {
        tokio::spawn(create_later(api, serde_json::from_str(manifests).unwrap()));
    }
    answer
}

fn container_status(container: &Json, phase: &str) -> Json {
    let state = match phase {
        "Running" => json!({"running": {"startedAt": now()}}),
        "Succeeded" => json!({"terminated": {"exitCode": 0, "reason": "Completed"}}),
        _ => {
            let message = format!("Back-off pulling image {}", container["image"]);
            json!({"waiting": {"reason": "ImagePullBackOff", "message": message}})
        }
    };
    json!({"name": container["name"], "image": container["image"], "ready": phase == "Running", "state": state})
}

async fn create_later(api: Api, manifests: serde_json::Map<String, Json>) {
    tokio::time::sleep(Duration::from_secs(1)).await;
    for (path, manifest) in manifests {
        while api.apply(&path, &manifest).await.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

async fn give_address(api: Api, service: Json) -> Answer {
    if service["spec"]["type"] != "LoadBalancer" || !service["status"]["loadBalancer"]["ingress"].is_null() {
        return Ok(None);
    }
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}}});
    api.patch(&format!("{}/status", path_of("services", &service)), &status).await
}

/// The volume controller would undo a patched claim status, so the claim gets a volume instead.
async fn provide_volume(api: Api, claim: Json) -> Answer {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    if !spec["volumeName"].is_null() {
        return Ok(None);
    }
    let name = format!("pvc-{}", text(&metadata["uid"]));
    let volume = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "capacity": spec["resources"]["requests"],
            "accessModes": spec["accessModes"],
            "storageClassName": text(&spec["storageClassName"]),
            "csi": {"driver": "pretend", "volumeHandle": name},
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
        },
    });
    api.apply(&format!("/api/v1/persistentvolumes/{name}"), &volume).await
}

fn path_of(plural: &str, object: &Json) -> String {
    let metadata = &object["metadata"];
    format!("/api/v1/namespaces/{}/{plural}/{}", text(&metadata["namespace"]), text(&metadata["name"]))
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

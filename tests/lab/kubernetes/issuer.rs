//! What cert-manager would say of a ClusterIssuer: ready, once its account is registered.

use std::time::Duration;

use serde_json::json;

use super::api::Api;

const ISSUERS: &str = "/apis/cert-manager.io/v1/clusterissuers";

/// It leaves alone one that has a status, so a test can give it another.
pub async fn run(api: Api) {
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        let issuers = api.get(ISSUERS).await.ok().flatten().unwrap_or_default();
        for issuer in issuers["items"].as_array().into_iter().flatten().filter(|it| it["status"].is_null()) {
            let ready = json!({"type": "Ready", "status": "True", "reason": "ACMEAccountRegistered"});
            let path = format!("{ISSUERS}/{}", issuer["metadata"]["name"].as_str().unwrap());
            api.patch(&path, &json!({"status": {"conditions": [ready]}})).await.ok();
        }
    }
}

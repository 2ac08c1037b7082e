//! Removes a release's workloads without its data. `helm uninstall` would delete its CRDs, with every object of
//! their kinds, and run hooks that exist to wipe things.

use serde_json::json;

use super::Releases;
use crate::error::{Error, Result};
use crate::kube::object::Writing;
use crate::kube::{Json, Query, Resource, items, name, namespace, title};

/// A Secret may hold the only password of a database that stays.
const HOLDS_DATA: [&str; 5] =
    ["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret"];

impl Releases {
    /// Deletes those of `objects` that hold no data, and then Helm's records. Gives the titles of those that stay.
    pub async fn retire(
        &self,
        release: &str,
        home: &str,
        objects: &[Json],
        writing: Writing,
    ) -> Result<Vec<String>> {
        let mut kept = Vec::new();
        let mut doomed = Vec::new();
        for object in objects {
            let Some((resource, object)) = self.cluster.locate(object, home).await? else { continue };
            let Some(live) = self.cluster.current(&resource, &object).await? else { continue };
            let is_kept = live["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep";
            if is_kept || HOLDS_DATA.contains(&resource.kind.as_str()) {
                kept.push(title(&live));
            } else {
                doomed.push((resource, live));
            }
        }
        // A webhook would refuse the rest once its server has gone.
        doomed.reverse();
        doomed.sort_by_key(|(resource, _)| !resource.kind.ends_with("WebhookConfiguration"));
        let storage = self.storage().await?;
        doomed.extend(self.stored(home, release, &[]).await?.into_iter().map(|it| (storage.clone(), it)));
        for (resource, object) in &doomed {
            if resource.kind == "StatefulSet" && !writing.dry_run {
                self.release_claims(resource, object, writing).await?;
            }
            self.cluster
                .delete(resource, object, &json!({"propagationPolicy": "Background"}), writing)
                .await?;
        }
        kept.sort();
        kept.dedup();
        Ok(kept)
    }

    /// A StatefulSet may own its claims, which would then go with it.
    async fn release_claims(&self, resource: &Resource, set: &Json, writing: Writing) -> Result<()> {
        let retain = json!({"whenDeleted": "Retain", "whenScaled": "Retain"});
        let patch = json!({"spec": {"persistentVolumeClaimRetentionPolicy": retain}});
        self.cluster.amend(resource, set, |_| Some(patch.clone())).await?;
        let claims = self.cluster.resource("v1", "PersistentVolumeClaim").await?;
        let query = Query { namespace: namespace(set).map(str::to_owned), ..Query::default() };
        let is_own = |owner: &Json| owner["uid"] == set["metadata"]["uid"];
        for claim in self.cluster.list(&claims, &query).await? {
            let disown = |live: &Json| {
                let owners = items(live, "/metadata/ownerReferences");
                let others: Vec<_> = owners.iter().filter(|owner| !is_own(owner)).collect();
                (others.len() < owners.len()).then(|| json!({"metadata": {"ownerReferences": others}}))
            };
            self.cluster.amend(&claims, &claim, disown).await?;
        }
        let has_seen = |sets: &[Json]| {
            sets.iter().all(|it| it["status"]["observedGeneration"] == it["metadata"]["generation"])
        };
        let own = Query::named(namespace(set), name(set));
        match self.cluster.watch_until(resource, &own, writing.deadline, &has_seen).await?.satisfied {
            true => Ok(()),
            false => {
                Err(Error::failed(format!("the controller of {} has not let go of its claims", title(set))))
            }
        }
    }
}

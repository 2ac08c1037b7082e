//! Changes that are worked out from an object as it is, and must not overwrite what somebody does meanwhile.

use std::time::Duration;

use http::Method;

use super::cluster::Request;
use super::{Cluster, Json, Resource, name, namespace, title};
use crate::error::{Context, Error, Result};
use crate::waiting::Deadline;

const CONTENTION: Duration = Duration::from_secs(60);

impl Cluster {
    /// Sends the merge patch that `patch` makes from the live object, if it makes one. Gives the object as it then
    /// is, or `None` if there is none.
    pub async fn amend(
        &self,
        resource: &Resource,
        object: &Json,
        patch: impl Fn(&Json) -> Option<Json>,
    ) -> Result<Option<Json>> {
        let (path, deadline) =
            (resource.object_path(namespace(object), name(object))?, Deadline::after(CONTENTION));
        while !deadline.has_passed() {
            let Some(live) = self.current(resource, object).await? else { return Ok(None) };
            let Some(mut patch) = patch(&live) else { return Ok(Some(live)) };
            patch["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            let request = Request::new(Method::PATCH, path.clone(), &[("fieldManager", "rplay-amend")]);
            let request = request.with_body("application/merge-patch+json", &patch).patient_until(deadline);
            let reply = self.send(&request).await?;
            if reply.code != 409 {
                return reply
                    .into_optional_body()
                    .with_context(|| format!("cannot change {}", title(object)));
            }
            deadline.pause().await;
        }
        Err(Error::failed(format!("cannot change {}: somebody else keeps changing it", title(object))))
    }
}

//! Waiting for objects to reach a state, by listing them once and then watching.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;

use super::cluster::Request;
use super::{Cluster, Json, Query, Resource};
use crate::error::Result;
use crate::waiting::Deadline;

/// A connection can die without a sign, so each watch is given up after this long and begun again.
const WATCH_SPAN: Duration = Duration::from_secs(60);

pub struct Watched {
    pub satisfied: bool,
    /// The objects as last seen.
    pub objects: Vec<Json>,
}

impl Cluster {
    /// Follows the objects that `query` selects until they satisfy `goal` or the deadline passes.
    pub async fn watch_until(
        &self,
        resource: &Resource,
        query: &Query,
        deadline: Deadline,
        goal: &(impl Fn(&[Json]) -> bool + Sync),
    ) -> Result<Watched> {
        loop {
            let (mut objects, version) = self.list_versioned(resource, query).await?;
            if !goal(&objects) && !deadline.has_passed() {
                let following = self.follow(resource, query, &version, &mut objects, goal);
                // However the watch ends, the next round lists again and reports any lasting fault.
                tokio::time::timeout(deadline.remaining().min(WATCH_SPAN), following).await.ok();
            }
            let satisfied = goal(&objects);
            if satisfied || deadline.has_passed() {
                return Ok(Watched { satisfied, objects });
            }
            deadline.pause().await;
        }
    }

    async fn follow(
        &self,
        resource: &Resource,
        query: &Query,
        version: &str,
        objects: &mut Vec<Json>,
        goal: &(impl Fn(&[Json]) -> bool + Sync),
    ) -> Option<()> {
        let (labels, fields) = query.selectors();
        let parameters = [
            ("watch", "true"),
            ("resourceVersion", version),
            ("labelSelector", &labels),
            ("fieldSelector", &fields),
        ];
        let path = resource.collection_path(query.namespace.as_deref()).ok()?;
        let mut body = self.open(&Request::new(Method::GET, path, &parameters)).await.ok()?.into_body();
        let mut pending = Vec::new();
        while !goal(objects) {
            pending.extend(body.frame().await?.ok()?.into_data().ok()?);
            while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                record(serde_json::from_slice(pending.drain(..=end).as_slice()).ok()?, objects)?;
                if goal(objects) {
                    break;
                }
            }
        }
        Some(())
    }
}

/// Applies one watch event. `None` means that the watch is of no more use.
fn record(mut event: Json, objects: &mut Vec<Json>) -> Option<()> {
    let object = event.get_mut("object")?.take();
    let identity = |object| (super::namespace(object), super::name(object));
    let place = objects.iter().position(|known| identity(known) == identity(&object));
    match (event.get("type")?.as_str()?, place) {
        ("ADDED" | "MODIFIED", Some(place)) => objects[place] = object,
        ("ADDED" | "MODIFIED", None) => objects.push(object),
        ("DELETED", Some(place)) => drop(objects.remove(place)),
        ("DELETED", None) => {}
        _ => return None,
    }
    Some(())
}

//! Creating a folder together with those above it.

use futures_util::future::try_join_all;

use super::attributes::Wanted;
use super::paths;
use crate::error::Result;
use crate::modules::Call;
use crate::target::Links;

/// Every folder that this creates gets the attributes. Those that were there stay as they are.
pub async fn create(call: &Call, path: &str, wanted: &Wanted) -> Result<()> {
    let lineage = paths::lineage(path);
    let present = try_join_all(lineage.iter().map(|folder| call.target.exists(folder))).await?;
    let missing = lineage.into_iter().zip(present).filter(|(_, present)| !present);
    let missing: Vec<_> = missing.map(|(folder, _)| folder.to_owned()).collect();
    call.target.mkdir_all(path).await?;
    wanted.enforce(call, &missing, Links::Follow).await.map(drop)
}

//! A private folder on the host for the length of one piece of work.

use crate::error::Result;
use crate::gate;
use crate::modules::Call;

/// The folder is removed whether or not `work` succeeds, and also if rplay or the connection is lost.
pub async fn in_scratch_folder<T>(call: &Call, work: impl AsyncFnOnce(String) -> Result<T>) -> Result<T> {
    let folder = gate::aside(call.target.scratch_folder()).await?;
    let result = work(folder.clone()).await;
    removing(call, &folder, result).await
}

/// Removes a scratch folder after the work that gave `result`, whose own error comes first.
pub async fn removing<T>(call: &Call, folder: &str, result: Result<T>) -> Result<T> {
    let removed = gate::aside(call.target.remove(folder)).await;
    result.and_then(|value| removed.map(|()| value))
}

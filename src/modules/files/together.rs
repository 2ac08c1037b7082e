//! Work on many files, of which only so much is under way at once.

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::error::Result;

/// Each takes tens of kilobytes while it waits.
const MOST_AT_ONCE: usize = 512;

/// Like `try_join_all`, in memory that does not grow with the work.
pub fn together<T: Send>(
    work: impl Iterator<Item = impl Future<Output = Result<T>> + Send> + Send,
) -> impl Future<Output = Result<Vec<T>>> + Send {
    stream::iter(work.map(Box::pin)).buffered(MOST_AT_ONCE).try_collect()
}

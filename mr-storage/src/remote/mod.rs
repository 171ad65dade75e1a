//! What HDFS and the object stores share: threads for their requests, and fetching ahead of a reader.

pub mod prefetch;

use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::RemoteHandle;
use mr_core::{Error, Result};
use tokio::runtime::{Builder, Runtime};

/// They check and decrypt what arrives, and this many keep up with any network.
const MOST_THREADS: usize = 16;

/// Started by the first request. Its threads only move bytes; each task waits on its own thread.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).clamp(2, MOST_THREADS);
        Builder::new_multi_thread().worker_threads(threads).thread_name("storage").enable_all().build()
    });
    RUNTIME.as_ref().map_err(|cause| Error::io("cannot start the threads for remote storage", cause))
}

/// Starts a request in the background. Dropping the result cancels it.
pub fn start<T: Send + 'static>(request: impl Future<Output = T> + Send + 'static) -> Result<RemoteHandle<T>> {
    let (request, answer) = request.remote_handle();
    runtime()?.spawn(request);
    Ok(answer)
}

pub fn too_short(path: &str) -> Error {
    Error::io(format_args!("cannot read {path}"), "it ends too soon")
}

/// Copies as much of `held` as fits to the start of `buffer`, leaves `buffer` as the rest, and gives the count.
pub fn fill(buffer: &mut &mut [u8], held: &[u8]) -> u64 {
    let count = held.len().min(buffer.len());
    let (filled, rest) = std::mem::take(buffer).split_at_mut(count);
    filled.copy_from_slice(&held[..count]);
    *buffer = rest;
    count as u64
}

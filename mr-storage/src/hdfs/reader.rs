//! Reading one file in few requests to its DataNodes.
//!
//! A reader that goes straight on is served from a stream, whose packets arrive while it works. Each stream is longer
//! than the last, and one that is read to its end leaves its connection for the next. Announced ranges are fetched apart.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use futures_util::future::try_join;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use hdfs_native::file::FileReader;
use mr_core::Result;
use tokio::sync::Semaphore;

use super::cluster::Inode;
use super::version;
use crate::remote::prefetch::{Pending, Prefetched};
use crate::remote::{fill, runtime, start, too_short};
use crate::version::replaced;
use crate::{Access, ReadFile, Version, lock};

/// A file up to this size is fetched whole when it is opened ahead.
const SMALL_FILE_BYTES: u64 = 1 << 20;

/// One packet, so that a look at a footer or past the end of a split costs little.
const FIRST_STREAM_BYTES: u64 = 64 << 10;
const STREAM_GROWTH: u64 = 4;
const MAX_STREAM_BYTES: u64 = 64 << 20;

/// For one open file. Each holds a connection and up to 6 MB of packets.
const MOST_STREAMS: usize = 4;

/// For the announced ranges of one open file. Each request takes a thread of a DataNode, and a new connection a handshake.
const MOST_REQUESTS: usize = 4;

pub struct Reader {
    inode: Inode,
    file: Arc<FileReader>,
    version: Version,
    mode: u32,
    /// All of a small file.
    whole: Option<Bytes>,
    prefetched: Mutex<Prefetched>,
    requests: Arc<Semaphore>,
    /// The one used longest ago comes first.
    streams: Mutex<Vec<Stream>>,
}

struct Stream {
    /// What it has still to give, starting with `packet`.
    rest: Range<u64>,
    length: u64,
    packet: Bytes,
    packets: BoxStream<'static, hdfs_native::Result<Bytes>>,
}

/// See [`crate::Storage::read_once`].
pub fn read_once(inode: &Inode, offset: u64, buffer: &mut [u8]) -> Result<()> {
    let file = inode.call("open", inode.client().read(&inode.path))?;
    if offset.saturating_add(buffer.len() as u64) > file.file_length() as u64 {
        return Err(too_short(&inode.url));
    }
    inode.call("read", file.read_range_buf(buffer, offset as usize))
}

impl Reader {
    pub async fn open(inode: Inode) -> Result<Self> {
        let (client, path) = (inode.client(), &inode.path);
        let (file, status) = inode.watch("open", try_join(client.read(path), client.get_file_info(path))).await?;
        Ok(Self {
            inode,
            file: file.into(),
            version: version(&status),
            mode: status.permission.into(),
            whole: None,
            prefetched: Mutex::default(),
            requests: Semaphore::new(MOST_REQUESTS).into(),
            streams: Mutex::default(),
        })
    }

    pub async fn open_ahead(inode: Inode) -> Result<Self> {
        let mut reader = Self::open(inode).await?;
        if reader.bytes() <= SMALL_FILE_BYTES {
            reader.whole = Some(reader.fetch(0..reader.bytes()).await?);
        }
        Ok(reader)
    }

    fn fetch(&self, range: Range<u64>) -> impl Future<Output = Result<Bytes>> + use<> {
        let (inode, file, requests) = (self.inode.clone(), self.file.clone(), self.requests.clone());
        async move {
            let (_turn, length) = (requests.acquire().await, (range.end - range.start) as usize);
            let bytes =
                file.read_range(range.start as usize, length).await.map_err(|cause| inode.error("read", cause))?;
            if bytes.len() == length { Ok(bytes) } else { Err(too_short(&inode.url)) }
        }
    }

    /// One that gives the byte at `offset` next, to a reader that wants `wanted` bytes now.
    fn take_stream(&self, streams: &mut Vec<Stream>, offset: u64, wanted: u64) -> Stream {
        let ahead = match streams.iter().position(|stream| stream.rest.start == offset).map(|at| streams.remove(at)) {
            Some(stream) if !stream.rest.is_empty() => return stream,
            Some(ended) => (ended.length * STREAM_GROWTH).min(MAX_STREAM_BYTES),
            None => FIRST_STREAM_BYTES,
        };
        if streams.len() == MOST_STREAMS {
            streams.remove(0);
        }
        let length = ahead.max(wanted).min(self.bytes() - offset);
        let packets = self.file.read_range_stream(offset as usize, length as usize).boxed();
        Stream { rest: offset..offset + length, length, packet: Bytes::new(), packets }
    }

    async fn read_streams(&self, streams: &mut Vec<Stream>, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let mut stream = self.take_stream(streams, offset, buffer.len() as u64);
            if stream.packet.is_empty() {
                let packet = stream.packets.next().await.ok_or_else(|| too_short(&self.inode.url))?;
                stream.packet = packet.map_err(|cause| self.inode.error("read", cause))?;
            }
            let count = fill(&mut buffer, &stream.packet);
            stream.packet.advance(count as usize);
            offset += count;
            stream.rest.start = offset;
            streams.push(stream);
        }
        Ok(())
    }
}

impl ReadFile for Reader {
    fn bytes(&self) -> u64 {
        self.file.file_length() as u64
    }

    fn access(&self) -> Option<Access> {
        Some(Access { mode: self.mode, group: None })
    }

    /// The blocks are those of the file as it was opened, so they cannot change later. A file that is still being
    /// written grows without getting a new time.
    fn expect(&self, bytes: u64, listed: Version) -> Result<()> {
        let is_same = bytes <= self.bytes() && [self.version, Version::default()].contains(&listed);
        if is_same { Ok(()) } else { Err(replaced(&self.inode.url)) }
    }

    fn read_at(&self, offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.bytes() {
            return Err(too_short(&self.inode.url));
        }
        if let Some(whole) = &self.whole {
            fill(&mut buffer, &whole[offset as usize..]);
            return Ok(());
        }
        let offset = lock(&self.prefetched).read(offset, &mut buffer)?;
        runtime()?.block_on(self.read_streams(&mut lock(&self.streams), offset, buffer))
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn prefetch(&self, ranges: &[Range<u64>]) {
        let begin = |range| -> Pending {
            let started = start(self.fetch(range).boxed());
            Box::new(move || runtime()?.block_on(started?))
        };
        if self.whole.is_none() {
            lock(&self.prefetched).announce(ranges, self.bytes(), begin);
        }
    }
}

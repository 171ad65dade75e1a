//! Reading a stream on a thread of its own.
//!
//! A compressed file has just one task. This lets that parse and map one piece while the next is being unpacked.

use std::io::{self, Read};
use std::sync::mpsc;

use mr_core::Error;

use super::stream::{Pieces, Stream};

const PIECE_BYTES: u64 = 256 << 10;
const WAITING_PIECES: usize = 4;

/// The bytes of the stream that `open` makes, up to its first error. The thread ends soon after the result is dropped.
pub fn read_ahead(open: impl FnOnce() -> io::Result<Stream> + Send + 'static) -> io::Result<Stream> {
    let (sender, pieces) = mpsc::sync_channel(WAITING_PIECES);
    std::thread::Builder::new().spawn(move || {
        let outcome = open().and_then(|mut stream| {
            loop {
                let mut piece = Vec::with_capacity(PIECE_BYTES as usize);
                let is_end = stream.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? == 0;
                if sender.send(Ok(piece)).is_err() || is_end {
                    return Ok(());
                }
            }
        });
        outcome.or_else(|error| sender.send(Err(error))).ok();
    })?;
    // Only an empty piece is the end, so that a thread that dies cannot cut the file short.
    let mut has_ended = false;
    Ok(Pieces::stream(move |piece| {
        if !has_ended {
            *piece =
                pieces.recv().map_err(|_| io::Error::other(Error::internal("the thread that reads ahead died")))??;
            has_ended = piece.is_empty();
        }
        Ok(!has_ended)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(open: fn() -> io::Result<Stream>) -> Result<Vec<u8>, String> {
        let (mut stream, mut bytes) = (read_ahead(open).unwrap(), vec![]);
        stream.read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
        Ok(bytes)
    }

    fn numbers() -> Vec<u8> {
        (0..400_000_u32).flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn only_a_whole_stream_ends_without_an_error() {
        assert!(read_all(|| Ok(Box::new(io::Cursor::new(numbers())))) == Ok(numbers()));
        assert_eq!(read_all(|| Ok(Box::new(io::empty()))), Ok(vec![]));
        assert_eq!(read_all(|| Err(io::Error::other("no header"))), Err("no header".into()));
        let torn =
            || Ok(Box::new(io::Cursor::new(numbers()).chain(Pieces::stream(|_| Err(io::Error::other("torn"))))) as _);
        assert_eq!(read_all(torn), Err("torn".into()));
        assert!(read_all(|| Ok(Pieces::stream(|_| panic!("a fault in a decoder")))).unwrap_err().contains("died"));
    }
}

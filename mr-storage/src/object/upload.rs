//! Writing one object. A small one goes in one request. One that outgrows a part goes in parts, which are discarded
//! unless it is finished.

use std::collections::VecDeque;

use mr_core::{Error, Result};
use object_store::multipart::PartId;
use object_store::path::Path;
use object_store::{MultipartId, ObjectStoreExt};
use tokio::task::JoinHandle;

use super::bucket::Object;
use crate::WriteFile;
use crate::remote::runtime;

/// Parts that may be on their way while the next is filled.
const PARTS_IN_FLIGHT: usize = 2;

pub struct Upload {
    object: Object,
    key: Path,
    unsent: Vec<u8>,
    /// From the first part until the object is complete.
    id: Option<MultipartId>,
    sent: Vec<PartId>,
    in_flight: VecDeque<JoinHandle<object_store::Result<PartId>>>,
}

impl Upload {
    pub fn new(object: Object) -> Result<Self> {
        Ok(Self {
            key: object.client_key()?,
            object,
            unsent: vec![],
            id: None,
            sent: vec![],
            in_flight: VecDeque::new(),
        })
    }

    fn send_part(&mut self) -> Result<()> {
        let id = match self.id.clone() {
            Some(id) => id,
            None => self.object.request("write", self.object.bucket.creator.create_multipart(&self.key))?,
        };
        self.id = Some(id.clone());
        self.wait_until_in_flight(PARTS_IN_FLIGHT - 1)?;
        let (store, key, part) = (self.object.bucket.store.clone(), self.key.clone(), std::mem::take(&mut self.unsent));
        let number = self.sent.len() + self.in_flight.len();
        self.in_flight.push_back(runtime()?.spawn(async move { store.put_part(&key, &id, number, part.into()).await }));
        Ok(())
    }

    fn wait_until_in_flight(&mut self, most: usize) -> Result<()> {
        while self.in_flight.len() > most
            && let Some(part) = self.in_flight.pop_front()
        {
            let sent = runtime()?.block_on(part).map_err(Error::internal)?;
            self.sent.push(sent.map_err(|cause| self.object.error("write", cause))?);
        }
        Ok(())
    }
}

impl WriteFile for Upload {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        let part_bytes = self.object.bucket.part_bytes;
        while !bytes.is_empty() {
            if self.unsent.len() == part_bytes {
                self.send_part()?;
                self.unsent.reserve_exact(part_bytes);
            }
            let (piece, rest) = bytes.split_at(bytes.len().min(part_bytes - self.unsent.len()));
            self.unsent.extend_from_slice(piece);
            bytes = rest;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _durable: bool) -> Result<()> {
        let Some(id) = self.id.clone() else {
            let whole = std::mem::take(&mut self.unsent).into();
            return self.object.request("write", self.object.bucket.creator.put(&self.key, whole)).map(drop);
        };
        self.send_part()?;
        self.wait_until_in_flight(0)?;
        let parts = std::mem::take(&mut self.sent);
        self.object.request("write", self.object.bucket.store.complete_multipart(&self.key, &id, parts))?;
        self.id = None;
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.in_flight.iter().for_each(JoinHandle::abort);
        if let Some(id) = &self.id {
            // Parts that stay behind are never seen as an object, so a failure here loses nothing.
            let _ = self.object.request("discard", self.object.bucket.store.abort_multipart(&self.key, id));
        }
    }
}

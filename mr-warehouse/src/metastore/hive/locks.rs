//! The metastore's locks, which Hive takes under `DbTxnManager`.
//!
//! A statement asks for all of its locks in one request, as Hive does, so no wait is circular. The server drops the
//! locks of a client that has been silent for `hive.txn.timeout`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use mr_core::settings::{SUPPORTS_CONCURRENCY, TRANSACTION_MANAGER};
use mr_core::{Error, Result, Settings};
use mr_thrift::{Struct, Value};

use super::connection::Connection;
use super::ticker::Ticker;
use crate::{Mode, Waiter};

/// Far below the default timeout of five minutes.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Each question takes a mutex in the server's database.
const PAUSE_BETWEEN_QUESTIONS: Duration = Duration::from_millis(250);

const SHARED_READ: i32 = 1;
const EXCLUSIVE: i32 = 3;
const DATABASE_LEVEL: i32 = 1;
const TABLE_LEVEL: i32 = 2;
const NO_TRANSACTION: i32 = 6;
const ACQUIRED: i64 = 1;
const WAITING: i64 = 2;

#[derive(Default)]
pub(super) struct Locks {
    held: BTreeMap<String, Mode>,
    /// Each request's id, and its heartbeat.
    requests: Vec<(i64, Ticker)>,
}

pub(super) fn are_in_use(settings: &Settings) -> bool {
    settings.get(&SUPPORTS_CONCURRENCY) && settings.get(&TRANSACTION_MANAGER).ends_with("DbTxnManager")
}

impl Locks {
    /// Returns whether any were new.
    pub fn take(&mut self, server: &Connection, waiter: &Waiter, wanted: &[(String, Mode)]) -> Result<bool> {
        let is_held = |(name, mode): &(String, Mode)| self.held.get(name).is_some_and(|held| held >= mode);
        // The strongest mode of each name comes last, and so stays.
        let mut new: BTreeMap<_, _> = wanted.iter().filter(|wanted| !is_held(wanted)).cloned().sorted().collect();
        if new.is_empty() {
            return Ok(false);
        }
        // An exclusive lock would wait for the statement's own shared one.
        if new.keys().any(|name| self.held.contains_key(name)) {
            new = self.held.clone().into_iter().chain(new).collect();
            self.release(server);
        }
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let components = Value::structs(new.iter().map(|(name, mode)| component(name, *mode)));
        let request = Struct::new().with(1, components).with(3, server.user()).with(4, host).with(5, "skep");
        let mut answer = server.call("lock", [request.into()])?.inner(0).clone();
        let (id, own_connection) = (answer.integer(1).unwrap_or_default(), server.sibling());
        self.requests.push((id, Ticker::start(HEARTBEAT, move || drop(own_connection.call("heartbeat", [about(id)])))));

        let (what, mut asked) = (new.keys().join(" and "), Instant::now());
        waiter.wait(&what, || {
            if answer.integer(2) == Some(WAITING) && asked.elapsed() > PAUSE_BETWEEN_QUESTIONS {
                (answer, asked) = (server.call("check_lock", [about(id)])?.inner(0).clone(), Instant::now());
            }
            match answer.integer(2) {
                Some(ACQUIRED) => Ok(Some(())),
                Some(WAITING) => Ok(None),
                _ => Err(Error::io(format_args!("cannot lock {what}"), "the metastore has turned the request down")),
            }
        })?;
        self.held.extend(new);
        Ok(true)
    }

    /// Fails if the server has dropped any.
    pub fn check(&self, server: &Connection) -> Result<()> {
        let checked = self.requests.iter().try_for_each(|(id, _)| server.call("heartbeat", [about(*id)]).map(drop));
        checked.map_err(|error| error.context("the statement has lost its locks"))
    }

    /// Those that cannot be released time out.
    pub fn release(&mut self, server: &Connection) {
        for (id, _) in std::mem::take(self).requests {
            server.call("unlock", [about(id)]).ok();
        }
    }
}

fn component(name: &str, mode: Mode) -> Struct {
    let (database, table) = name.split_once('.').map_or((name, None), |(database, table)| (database, Some(table)));
    Struct::new()
        .with(1, if mode == Mode::Shared { SHARED_READ } else { EXCLUSIVE })
        .with(2, if table.is_some() { TABLE_LEVEL } else { DATABASE_LEVEL })
        .with(3, database)
        .with_optional(4, table)
        .with(6, NO_TRANSACTION)
        .with(7, false)
}

fn about(id: i64) -> Value {
    Struct::new().with(1, id).into()
}

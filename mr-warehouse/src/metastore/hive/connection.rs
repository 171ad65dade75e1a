//! The connection to one of the servers in `hive.metastore.uris`, made on first use and again when it breaks.

use std::io::{self, ErrorKind as IoErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Mutex;
use std::time::Duration;

use itertools::Itertools;
use mr_core::settings::{
    METASTORE_FRAMED, METASTORE_PRINCIPAL, METASTORE_SASL, METASTORE_TIMEOUT, METASTORE_URIS, Period, items,
};
use mr_core::{Error, Result, Settings};
use mr_thrift::{CallError, Client, Kind, Struct, Transport, Value};

use crate::lock;

/// For a server to accept, and for each answer of the login. A healthy one takes milliseconds.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Connection {
    settings: Settings,
    /// With the server's URI.
    client: Mutex<Option<(Client, String)>>,
}

/// A call that the server has turned down.
pub(super) enum Refusal {
    UnknownMethod,
    /// The exception that has this number among the method's.
    Thrown(i16, String),
}

impl Connection {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), client: Mutex::default() }
    }

    /// Another connection to the same servers.
    pub fn sibling(&self) -> Self {
        Self::new(&self.settings)
    }

    pub fn user(&self) -> String {
        self.settings.caller().user()
    }

    /// The arguments are numbered from 1, and the result is field 0 of the reply.
    pub fn call<const N: usize>(&self, method: &str, arguments: [Value; N]) -> Result<Struct> {
        self.attempt(method, arguments)?.map_err(|refusal| refusal.into_error(method))
    }

    /// `None` if the method throws its exception number `missing`.
    pub fn find<const N: usize>(&self, method: &str, arguments: [Value; N], missing: i16) -> Result<Option<Struct>> {
        match self.attempt(method, arguments)? {
            Ok(reply) => Ok(Some(reply.inner(0).clone())),
            Err(Refusal::Thrown(number, _)) if number == missing => Ok(None),
            Err(refusal) => Err(refusal.into_error(method)),
        }
    }

    /// A call that only reads is repeated once if the connection breaks, as it does when a server restarts or a firewall
    /// closes it during a long job. One that changes something may have been carried out, and so is not.
    pub fn attempt<const N: usize>(&self, method: &str, arguments: [Value; N]) -> Result<Result<Struct, Refusal>> {
        let arguments = Struct((1..).zip(arguments).collect());
        let mut client = lock(&self.client);
        let mut may_repeat = method.starts_with("get_") || ["heartbeat", "check_lock", "unlock"].contains(&method);
        loop {
            let (connected, uri) = match &mut *client {
                Some(connected) => connected,
                None => client.insert(self.connect()?),
            };
            let cause = match connected.call(method, arguments.clone()) {
                Ok(reply) => return Ok(Ok(reply)),
                Err(CallError::UnknownMethod) => return Ok(Err(Refusal::UnknownMethod)),
                Err(CallError::Thrown { field, message }) => return Ok(Err(Refusal::Thrown(field, message))),
                Err(CallError::Broken(cause)) => cause,
            };
            let error = Error::io(format_args!("lost the metastore at {uri} in {method}"), explain(&cause));
            *client = None;
            if is_timeout(&cause) || !std::mem::take(&mut may_repeat) {
                return Err(error);
            }
        }
    }

    /// Tries the servers in a random order, as Hive 3 does, to spread the load.
    fn connect(&self) -> Result<(Client, String)> {
        let list = self.settings.get(&METASTORE_URIS);
        let mut uris = items(&list).collect_vec();
        fastrand::shuffle(&mut uris);
        let (mut causes, mut is_denied) = (vec![], false);
        for uri in uris {
            let (host, port) = address(uri)?;
            match self.log_in(host, port) {
                Ok(client) => return Ok((client, uri.into())),
                Err(cause) => {
                    is_denied |= cause.kind() == IoErrorKind::PermissionDenied;
                    causes.push(format!("{uri}: {}", explain(&cause)));
                }
            }
        }
        Err(Error::io("cannot reach the metastore", causes.into_iter().sorted().join("; ")).with_help(if is_denied {
            "check your ticket with klist, renew it with kinit, and check hive.metastore.kerberos.principal"
        } else {
            "check that it runs, and that hive.metastore.uris and hive.metastore.sasl.enabled are as in its hive-site.xml"
        }))
    }

    fn log_in(&self, host: &str, port: u16) -> io::Result<Client> {
        let socket = open_socket(host, port)?;
        let uses_kerberos = self.settings.get(&METASTORE_SASL);
        let mut client = Client::new(if uses_kerberos {
            let principal = self.settings.get(&METASTORE_PRINCIPAL).replace("_HOST", &host.to_lowercase());
            Transport::kerberos(socket, &principal)?
        } else if self.settings.get(&METASTORE_FRAMED) {
            Transport::framed(socket)
        } else {
            Transport::plain(socket)
        });
        if !uses_kerberos {
            // The server then makes folders as this user. It would refuse the call only to go on as its own.
            let user = Struct::new().with(1, self.user()).with(2, Value::List(Kind::String, vec![]));
            if let Err(CallError::Broken(cause)) = client.call("set_ugi", user) {
                return Err(cause);
            }
        }
        let Period(timeout) = self.settings.get(&METASTORE_TIMEOUT);
        set_timeout(client.transport().socket(), Some(timeout).filter(|timeout| !timeout.is_zero()))?;
        Ok(client)
    }
}

impl Refusal {
    pub fn into_error(self, method: &str) -> Error {
        Error::invalid(match self {
            Self::UnknownMethod => format!("this metastore is too old to have {method}"),
            // The lines that follow are Java's stack.
            Self::Thrown(_, reason) => {
                format!("the metastore refuses {method}: {}", reason.trim().lines().next().unwrap_or_default())
            }
        })
    }
}

fn address(uri: &str) -> Result<(&str, u16)> {
    let address = uri.strip_prefix("thrift://").and_then(|rest| rest.trim_end_matches('/').rsplit_once(':'));
    // The text stays out, as a URL may hold a password.
    address
        .and_then(|(host, port)| Some((host.trim_matches(['[', ']']), port.parse().ok()?)))
        .filter(|(host, _)| !host.is_empty() && !host.contains('@'))
        .ok_or_else(|| Error::invalid("`hive.metastore.uris` takes a list of thrift://HOST:PORT"))
}

fn open_socket(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut socket = Err(IoErrorKind::HostUnreachable.into());
    for address in (host, port).to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, LOGIN_TIMEOUT));
    }
    let socket = socket?;
    socket.set_nodelay(true)?;
    set_timeout(&socket, Some(LOGIN_TIMEOUT))?;
    Ok(socket)
}

fn set_timeout(socket: &TcpStream, timeout: Option<Duration>) -> io::Result<()> {
    socket.set_read_timeout(timeout).and_then(|()| socket.set_write_timeout(timeout))
}

fn is_timeout(cause: &io::Error) -> bool {
    matches!(cause.kind(), IoErrorKind::WouldBlock | IoErrorKind::TimedOut)
}

fn explain(cause: &io::Error) -> String {
    match cause.kind() {
        IoErrorKind::UnexpectedEof => "it closed the connection".into(),
        _ if is_timeout(cause) => "it does not answer".into(),
        _ => cause.to_string(),
    }
}

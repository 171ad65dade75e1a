//! Logging in with Kerberos: SASL's GSSAPI mechanism (RFC 4752), in Thrift's envelopes.
//!
//! ```text
//! envelope = status:u8 length:u32 bytes
//! ```

use std::io::{BufReader, Error, ErrorKind, Result, Write};
use std::net::TcpStream;

use crate::binary::{read_array, read_bytes, write_bytes};
use crate::gssapi::Context;
use crate::malformed;

const START: u8 = 1;
const OK: u8 = 2;
const BAD: u8 = 3;
const ERROR: u8 = 4;
const COMPLETE: u8 = 5;

/// The bits by which a server offers to protect messages, and a client chooses.
const UNPROTECTED: u8 = 1;
const SIGNED: u8 = 2;
const ENCRYPTED: u8 = 4;

/// Signs or encrypts the frames that follow the login.
pub struct Protection {
    context: Context,
    encrypts: bool,
}

impl Protection {
    pub fn wrap(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        self.context.wrap(message, self.encrypts)
    }

    pub fn unwrap(&mut self, frame: &[u8]) -> Result<Vec<u8>> {
        self.context.unwrap(frame)
    }
}

/// Takes the strongest protection that the server offers.
pub fn log_in(socket: &mut BufReader<TcpStream>, principal: &str) -> Result<Option<Protection>> {
    let mut context = Context::new(principal)?;
    let (mut token, mut is_established) = context.step(&[])?;
    send(socket, START, b"GSSAPI")?;
    while !is_established {
        (token, is_established) = context.step(&exchange(socket, OK, &token)?)?;
    }
    let offer = context.unwrap(&exchange(socket, OK, &token)?)?;
    let chosen =
        [ENCRYPTED, SIGNED, UNPROTECTED].into_iter().find(|bit| offer.first().is_some_and(|all| all & bit != 0));
    let chosen = chosen.ok_or_else(|| malformed("the server offers no kind of protection"))?;
    // The three bytes are the longest frame that the client takes.
    let longest = if chosen == UNPROTECTED { 0 } else { 0xff };
    exchange(socket, COMPLETE, &context.wrap(&[chosen, longest, longest, longest], false)?)?;
    Ok((chosen != UNPROTECTED).then_some(Protection { context, encrypts: chosen == ENCRYPTED }))
}

fn send(socket: &BufReader<TcpStream>, status: u8, bytes: &[u8]) -> Result<()> {
    let mut envelope = vec![status];
    write_bytes(bytes, &mut envelope);
    socket.get_ref().write_all(&envelope)
}

fn exchange(socket: &mut BufReader<TcpStream>, status: u8, bytes: &[u8]) -> Result<Vec<u8>> {
    send(socket, status, bytes)?;
    match read_array(socket)? {
        [OK | COMPLETE] => read_bytes(socket),
        [BAD | ERROR] => {
            let reason = String::from_utf8_lossy(&read_bytes(socket)?).into_owned();
            Err(Error::new(ErrorKind::PermissionDenied, format!("it refuses the Kerberos login: {reason}")))
        }
        _ => Err(malformed("the answer is not SASL")),
    }
}

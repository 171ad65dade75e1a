//! How messages travel over a socket: as they are, or in frames, which Kerberos may sign or encrypt.

use std::io::{BufReader, Cursor, Read, Result, Write};
use std::net::TcpStream;

use crate::binary::{read_bytes, write_bytes};
use crate::sasl::{self, Protection};

pub struct Transport {
    socket: BufReader<TcpStream>,
    /// What is left of the last frame, if there are frames.
    frame: Option<Cursor<Vec<u8>>>,
    protection: Option<Protection>,
}

impl Transport {
    pub fn plain(socket: TcpStream) -> Self {
        Self { socket: BufReader::with_capacity(1 << 16, socket), frame: None, protection: None }
    }

    pub fn framed(socket: TcpStream) -> Self {
        Self { frame: Some(Cursor::default()), ..Self::plain(socket) }
    }

    /// Logs in with the user's ticket to the server that has this principal, such as `hive/host@REALM`.
    pub fn kerberos(socket: TcpStream, principal: &str) -> Result<Self> {
        let mut transport = Self::framed(socket);
        transport.protection = sasl::log_in(&mut transport.socket, principal)?;
        Ok(transport)
    }

    pub fn socket(&self) -> &TcpStream {
        self.socket.get_ref()
    }

    pub(crate) fn send(&mut self, mut message: Vec<u8>) -> Result<()> {
        if let Some(protection) = &mut self.protection {
            message = protection.wrap(&message)?;
        }
        if self.frame.is_some() {
            write_bytes(&std::mem::take(&mut message), &mut message);
        }
        self.socket().write_all(&message)
    }
}

impl Read for Transport {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let Some(frame) = &mut self.frame else { return self.socket.read(buffer) };
        while frame.position() == frame.get_ref().len() as u64 {
            let bytes = read_bytes(&mut self.socket)?;
            *frame = Cursor::new(match &mut self.protection {
                Some(protection) => protection.unwrap(&bytes)?,
                None => bytes,
            });
        }
        frame.read(buffer)
    }
}

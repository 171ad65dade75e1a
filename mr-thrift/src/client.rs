//! Calling a server's methods, one at a time.

use std::io;

use crate::binary::{CALL, EXCEPTION, Message};
use crate::{Struct, Transport, malformed};

/// The kind of application exception that a server answers with when it lacks the method.
const UNKNOWN_METHOD: i64 = 1;

pub struct Client {
    transport: Transport,
    calls: i32,
}

#[derive(Debug)]
pub enum CallError {
    /// The call may or may not have been carried out, and the connection is of no more use.
    Broken(io::Error),
    UnknownMethod,
    /// The method's exception with this field number. Those that it does not declare have 0.
    Thrown {
        field: i16,
        message: String,
    },
}

impl Client {
    pub fn new(transport: Transport) -> Self {
        Self { transport, calls: 0 }
    }

    pub fn transport(&self) -> &Transport {
        &self.transport
    }

    /// The result, if there is one, is field 0 of the reply.
    pub fn call(&mut self, method: &str, arguments: Struct) -> Result<Struct, CallError> {
        self.calls = self.calls.wrapping_add(1);
        let call = Message { purpose: CALL, method: method.into(), number: self.calls, body: arguments };
        let reply = self.transport.send(call.encode()).and_then(|()| Message::decode(&mut self.transport));
        let Message { purpose, number, body, .. } = reply.map_err(CallError::Broken)?;
        let thrown = |field, exception: &Struct| CallError::Thrown {
            field,
            message: exception.text(1).unwrap_or("it gives no reason").into(),
        };
        match body.0.keys().find(|field| **field != 0) {
            _ if number != self.calls => Err(CallError::Broken(malformed("the answer is to another call"))),
            _ if purpose == EXCEPTION && body.integer(2) == Some(UNKNOWN_METHOD) => Err(CallError::UnknownMethod),
            _ if purpose == EXCEPTION => Err(thrown(0, &body)),
            Some(&field) => Err(thrown(field, body.inner(field))),
            None => Ok(body),
        }
    }
}

//! The system's Kerberos library, through its C interface (RFC 2744).
//!
//! It is loaded on first use, so skep builds and starts without it.
//!
//! # Safety
//!
//! - Each function is declared as the RFC does, and the library is never unloaded.
//! - A buffer that is passed in borrows a slice for the call, and the library only reads it.
//! - A buffer that comes back is copied and released at once.
//! - A [`Context`] owns its two handles, uses them only through `&mut self`, and releases them once.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io::{Error, ErrorKind, Result};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;

const LIBRARY: &str = if cfg!(target_os = "macos") { "libgssapi_krb5.dylib" } else { "libgssapi_krb5.so.2" };

/// 1.2.840.113554.1.2.2.1, the type of a name such as `hive/host@REALM`.
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";

/// Mutual authentication, detection of replays and of a wrong order, encryption and signatures.
const WANTED_FLAGS: u32 = 2 | 4 | 8 | 16 | 32;

const CONTINUE_NEEDED: u32 = 1;

type Handle = *mut c_void;

#[repr(C)]
struct Buffer {
    length: usize,
    bytes: *const u8,
}

#[repr(C)]
#[cfg_attr(all(target_os = "macos", target_arch = "x86_64"), repr(packed(2)))]
struct Oid {
    length: u32,
    bytes: *const u8,
}

/// Each function takes a place for the minor status first, and returns the major one.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)+) => {
        struct Functions {
            $($name: unsafe extern "C" fn(*mut u32, $($parameter),*) -> u32,)+
        }

        fn load() -> std::result::Result<Functions, libloading::Error> {
            // SAFETY: loading Kerberos has no preconditions, and the symbols have the types above.
            unsafe {
                let library = Box::leak(Box::new(Library::new(LIBRARY)?));
                Ok(Functions { $($name: *library.get(stringify!($name).as_bytes())?,)+ })
            }
        }
    };
}

functions! {
    gss_import_name(*const Buffer, *const Oid, *mut Handle);
    gss_init_sec_context(
        Handle, *mut Handle, Handle, Handle, u32, u32, Handle, *const Buffer, *mut Handle, *mut Buffer, *mut u32, *mut u32
    );
    gss_wrap(Handle, i32, u32, *const Buffer, *mut i32, *mut Buffer);
    gss_unwrap(Handle, *const Buffer, *mut Buffer, *mut i32, *mut u32);
    gss_display_status(u32, i32, Handle, *mut u32, *mut Buffer);
    gss_release_buffer(*mut Buffer);
    gss_release_name(*mut Handle);
    gss_delete_sec_context(*mut Handle, *mut Buffer);
}

impl Buffer {
    fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), bytes: bytes.as_ptr() }
    }
}

impl Functions {
    /// Runs a function that may fill a buffer, and returns its major status and the buffer's bytes.
    fn run(&self, function: impl FnOnce(*mut u32, *mut Buffer) -> u32) -> Result<(u32, Vec<u8>)> {
        let (mut minor, mut output) = (0, Buffer { length: 0, bytes: null_mut() });
        let major = function(&mut minor, &mut output);
        let bytes = self.take(output);
        if major > CONTINUE_NEEDED {
            return Err(Error::new(ErrorKind::PermissionDenied, format!("Kerberos: {}", self.describe(major, minor))));
        }
        Ok((major, bytes))
    }

    fn take(&self, mut buffer: Buffer) -> Vec<u8> {
        if buffer.bytes.is_null() {
            return vec![];
        }
        // SAFETY: the library has filled the buffer with so many bytes of its own.
        unsafe {
            let bytes = std::slice::from_raw_parts(buffer.bytes, buffer.length).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            bytes
        }
    }

    /// The minor status is Kerberos's own, and says more.
    fn describe(&self, major: u32, minor: u32) -> String {
        let (status, kind) = if minor == 0 { (major, 1) } else { (minor, 2) };
        let mut text = Buffer { length: 0, bytes: null_mut() };
        // SAFETY: see the module.
        unsafe { (self.gss_display_status)(&mut 0, status, kind, null_mut(), &mut 0, &mut text) };
        String::from_utf8_lossy(&self.take(text)).into()
    }
}

/// A login to one server, with the user's ticket.
pub struct Context {
    functions: &'static Functions,
    server: Handle,
    context: Handle,
}

// SAFETY: the library ties no handle to a thread, and `Context` is not `Sync`.
unsafe impl Send for Context {}

impl Context {
    pub fn new(principal: &str) -> Result<Self> {
        static FUNCTIONS: LazyLock<Option<Functions>> = LazyLock::new(|| load().ok());
        let missing = || Error::new(ErrorKind::PermissionDenied, format!("Kerberos: {LIBRARY} is not installed"));
        let (functions, mut server) = (FUNCTIONS.as_ref().ok_or_else(missing)?, null_mut());
        let (name, kind) = (
            Buffer::of(principal.as_bytes()),
            Oid { length: PRINCIPAL_NAME.len() as u32, bytes: PRINCIPAL_NAME.as_ptr() },
        );
        // SAFETY: see the module.
        functions.run(|minor, _| unsafe { (functions.gss_import_name)(minor, &name, &kind, &mut server) })?;
        Ok(Self { functions, server, context: null_mut() })
    }

    /// Takes the server's last token. Returns the next for the server, and whether the login is complete.
    pub fn step(&mut self, token: &[u8]) -> Result<(Vec<u8>, bool)> {
        let (Self { functions, server, context }, token, default) = (self, Buffer::of(token), null_mut());
        // SAFETY: see the module. Null stands for the default ticket and mechanism, and for results that are not wanted.
        let (major, next) = functions.run(|minor, output| unsafe {
            let step = functions.gss_init_sec_context;
            let (mechanism, flags, time) = (null_mut(), null_mut(), null_mut());
            step(
                minor,
                default,
                context,
                *server,
                default,
                WANTED_FLAGS,
                0,
                default,
                &token,
                mechanism,
                output,
                flags,
                time,
            )
        })?;
        Ok((next, major != CONTINUE_NEEDED))
    }

    pub fn wrap(&mut self, message: &[u8], encrypts: bool) -> Result<Vec<u8>> {
        let (wrap, message) = (self.functions.gss_wrap, Buffer::of(message));
        // SAFETY: see the module.
        let call =
            |minor, output| unsafe { wrap(minor, self.context, encrypts.into(), 0, &message, null_mut(), output) };
        Ok(self.functions.run(call)?.1)
    }

    pub fn unwrap(&mut self, token: &[u8]) -> Result<Vec<u8>> {
        let (unwrap, token) = (self.functions.gss_unwrap, Buffer::of(token));
        // SAFETY: see the module.
        let call = |minor, output| unsafe { unwrap(minor, self.context, &token, output, null_mut(), null_mut()) };
        Ok(self.functions.run(call)?.1)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: see the module. A context that is still null is refused without harm.
        unsafe {
            (self.functions.gss_delete_sec_context)(&mut 0, &mut self.context, null_mut());
            (self.functions.gss_release_name)(&mut 0, &mut self.server);
        }
    }
}

//! Checksums, digests and AES.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256, Block};
use md5::Md5;
use mr_core::DataType::{Binary, String};
use mr_core::Result;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use crate::declare::{Compiled, Function, Registry};
use crate::{kernel, rows};

const BLOCK_BYTES: usize = 16;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["crc32"], "crc32(a)", "The CRC-32 checksum of a string or a binary.")
        .examples(&[("crc32('123456789')", "3421780262")])
        .rows(rows!(|bytes: &[u8]| -> i64 { crc32fast::hash(bytes).into() }));
    registry
        .add(&["md5"], "md5(a)", "The MD5 digest of a string or a binary, in hexadecimal.")
        .examples(&[("md5('abc')", "900150983cd24fb0d6963f7d28e17f72")])
        .rows(rows!(|out, bytes: &[u8]| { write_hex(&Md5::digest(bytes), out) }));
    registry
        .add(&["sha1", "sha"], "sha1(a)", "The SHA-1 digest of a string or a binary, in hexadecimal.")
        .examples(&[("sha1('abc')", "a9993e364706816aba3e25717850c26c9cd0d89d")])
        .rows(rows!(|out, bytes: &[u8]| { write_hex(&Sha1::digest(bytes), out) }));
    registry
        .add(&["sha2"], "sha2(a, bits)", "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal. 0 means 256.")
        .examples(&[
            ("sha2('abc', 224)", "23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7"),
            ("sha2('abc', 100)", "NULL"),
        ])
        .rows(rows!(|out, bytes: &[u8], bits: i32| -> Option<()> {
            match bits {
                224 => write_hex(&Sha224::digest(bytes), out),
                0 | 256 => write_hex(&Sha256::digest(bytes), out),
                384 => write_hex(&Sha384::digest(bytes), out),
                512 => write_hex(&Sha512::digest(bytes), out),
                _ => return None,
            }
            Some(())
        }));
    registry
        .add(
            &["aes_encrypt"],
            "aes_encrypt(a, key)",
            "Encrypts with a key of 16, 24 or 32 bytes. As in Hive the mode is ECB, so equal blocks stay equal.",
        )
        .examples(&[
            ("base64(aes_encrypt('ABC', '1234567890123456'))", "y6Ss+zCYObpCbgfWfyNWTw=="),
            ("aes_encrypt('a', 'short')", "NULL"),
        ])
        .keyed(Cipher::encrypt);
    registry
        .add(
            &["aes_decrypt"],
            "aes_decrypt(bytes, key)",
            "Undoes `aes_encrypt`. NULL if the result is not padded as it should be.",
        )
        .examples(&[("string(aes_decrypt(aes_encrypt('bee', repeat('k', 32)), repeat('k', 32)))", "bee")])
        .keyed(Cipher::decrypt);
}

/// Two digits in lower case for each byte. A digest is a multiple of four bytes long.
#[inline]
fn write_hex(digest: &[u8], out: &mut Vec<u8>) {
    const ONES: u64 = u64::MAX / 255;
    for &four in digest.as_chunks().0 {
        // Spreads the eight half bytes over a word, and turns them all into digits at once.
        let mut word = u64::from(u32::from_be_bytes(four));
        word = (word | word << 16) & 0x0000_FFFF_0000_FFFF;
        word = (word | word << 8) & 0x00FF_00FF_00FF_00FF;
        word = (word | word << 4) & (ONES * 15);
        let letters = (word + ONES * 6) >> 4 & ONES;
        out.extend_from_slice(&(word + ONES * u64::from(b'0') + letters * u64::from(b'a' - b'0' - 10)).to_be_bytes());
    }
}

impl Function {
    fn keyed(&mut self, apply: fn(&Cipher, &[u8], &mut Vec<u8>) -> Option<()>) {
        self.takes(&[String, String]).returns(Binary).prepare(move |call| {
            let mut cipher = Compiled::new(&call.args[1], |key| Ok(Cipher::new(key)))?;
            Ok(kernel!(|out, bytes: &[u8], key: &[u8]| -> Result<Option<()>> {
                Ok(cipher.get(key)?.as_ref().and_then(|cipher| apply(cipher, bytes, out)))
            }))
        });
    }
}

enum Cipher {
    Short(Aes128),
    Medium(Aes192),
    Long(Aes256),
}

impl Cipher {
    fn new(key: &[u8]) -> Option<Self> {
        match key.len() {
            16 => Aes128::new_from_slice(key).ok().map(Self::Short),
            24 => Aes192::new_from_slice(key).ok().map(Self::Medium),
            _ => Aes256::new_from_slice(key).ok().map(Self::Long),
        }
    }

    /// Pads as PKCS #5 does: with `n` bytes of the value `n`.
    fn encrypt(&self, plain: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let (start, padding) = (out.len(), BLOCK_BYTES - plain.len() % BLOCK_BYTES);
        out.extend_from_slice(plain);
        out.resize(out.len() + padding, padding as u8);
        let blocks = Block::slice_as_chunks_mut(&mut out[start..]).0;
        match self {
            Self::Short(aes) => aes.encrypt_blocks(blocks),
            Self::Medium(aes) => aes.encrypt_blocks(blocks),
            Self::Long(aes) => aes.encrypt_blocks(blocks),
        }
        Some(())
    }

    fn decrypt(&self, secret: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        out.extend_from_slice(secret);
        let (blocks, []) = Block::slice_as_chunks_mut(&mut out[start..]) else { return None };
        match self {
            Self::Short(aes) => aes.decrypt_blocks(blocks),
            Self::Medium(aes) => aes.decrypt_blocks(blocks),
            Self::Long(aes) => aes.decrypt_blocks(blocks),
        }
        let Some(last) = blocks.last() else { return Some(()) };
        let count = last[BLOCK_BYTES - 1];
        let padding = &last[BLOCK_BYTES.checked_sub(count.into())?..];
        let is_padded = count > 0 && padding.iter().all(|&byte| byte == count);
        is_padded.then(|| out.truncate(out.len() - usize::from(count)))
    }
}

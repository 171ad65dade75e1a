//! The binary protocol: big-endian numbers, and lengths before strings and collections.
//!
//! Memory grows with the bytes that arrive, never with a length that the other side claims.

use std::io::{Read, Result};

use crate::{Kind, Struct, Value, malformed};

const VERSION_1: u16 = 0x8001;
const END_OF_STRUCT: u8 = 0;

/// Thrift's own limit.
const MAX_DEPTH: usize = 64;

/// What a message is for.
pub const CALL: u16 = 1;
pub const EXCEPTION: u16 = 3;

#[derive(Debug, PartialEq)]
pub struct Message {
    pub purpose: u16,
    pub method: String,
    /// A reply repeats its call's.
    pub number: i32,
    pub body: Struct,
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = [VERSION_1.to_be_bytes(), self.purpose.to_be_bytes()].concat();
        write_bytes(self.method.as_bytes(), &mut out);
        out.extend(self.number.to_be_bytes());
        write_struct(&self.body, &mut out);
        out
    }

    pub fn decode(input: &mut impl Read) -> Result<Self> {
        if u16::from_be_bytes(read_array(input)?) != VERSION_1 {
            return Err(malformed("the answer is not in Thrift's binary protocol"));
        }
        Ok(Self {
            purpose: u16::from_be_bytes(read_array(input)?),
            method: String::from_utf8_lossy(&read_bytes(input)?).into(),
            number: i32::from_be_bytes(read_array(input)?),
            body: read_struct(input, MAX_DEPTH)?,
        })
    }
}

fn write_length(length: usize, out: &mut Vec<u8>) {
    out.extend((length as u32).to_be_bytes());
}

/// With their length first.
pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_length(bytes.len(), out);
    out.extend(bytes);
}

fn write_struct(fields: &Struct, out: &mut Vec<u8>) {
    for (number, value) in &fields.0 {
        out.push(value.kind() as u8);
        out.extend(number.to_be_bytes());
        write_value(value, out);
    }
    out.push(END_OF_STRUCT);
}

fn write_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Bool(value) => out.push((*value).into()),
        Value::Byte(number) => out.extend(number.to_be_bytes()),
        Value::Double(number) => out.extend(number.to_be_bytes()),
        Value::I16(number) => out.extend(number.to_be_bytes()),
        Value::I32(number) => out.extend(number.to_be_bytes()),
        Value::I64(number) => out.extend(number.to_be_bytes()),
        Value::Text(text) => write_bytes(text.as_bytes(), out),
        Value::Binary(bytes) => write_bytes(bytes, out),
        Value::Struct(fields) => write_struct(fields, out),
        Value::Map(key_kind, value_kind, entries) => {
            out.extend([*key_kind as u8, *value_kind as u8]);
            write_length(entries.len(), out);
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| write_value(part, out));
        }
        Value::Set(kind, items) | Value::List(kind, items) => {
            out.push(*kind as u8);
            write_length(items.len(), out);
            items.iter().for_each(|item| write_value(item, out));
        }
    }
}

pub fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn read_length(input: &mut impl Read) -> Result<u64> {
    i32::from_be_bytes(read_array(input)?).try_into().map_err(|_| malformed("a length is negative"))
}

/// As [`write_bytes`] wrote them.
pub fn read_bytes(input: &mut impl Read) -> Result<Vec<u8>> {
    let length = read_length(input)?;
    let mut bytes = Vec::with_capacity(length.min(1 << 16) as usize);
    if input.take(length).read_to_end(&mut bytes)? as u64 != length {
        return Err(std::io::ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes)
}

fn kind_of(code: u8) -> Result<Kind> {
    use Kind::*;
    let kinds = [Bool, Byte, Double, I16, I32, I64, String, Struct, Map, Set, List];
    kinds.into_iter().find(|kind| *kind as u8 == code).ok_or_else(|| malformed(format!("no type has the code {code}")))
}

fn read_kind(input: &mut impl Read) -> Result<Kind> {
    kind_of(u8::from_be_bytes(read_array(input)?))
}

fn read_struct(input: &mut impl Read, depth: usize) -> Result<Struct> {
    let mut fields = Struct::new();
    loop {
        let kind = match read_array(input)? {
            [END_OF_STRUCT] => return Ok(fields),
            [code] => kind_of(code)?,
        };
        fields.0.insert(i16::from_be_bytes(read_array(input)?), read_value(input, kind, depth)?);
    }
}

fn read_value(input: &mut impl Read, kind: Kind, depth: usize) -> Result<Value> {
    let depth = depth.checked_sub(1).ok_or_else(|| malformed(format!("values nest more than {MAX_DEPTH} deep")))?;
    Ok(match kind {
        Kind::Bool => Value::Bool(read_array(input)? != [0]),
        Kind::Byte => Value::Byte(i8::from_be_bytes(read_array(input)?)),
        Kind::Double => Value::Double(f64::from_be_bytes(read_array(input)?)),
        Kind::I16 => Value::I16(i16::from_be_bytes(read_array(input)?)),
        Kind::I32 => Value::I32(i32::from_be_bytes(read_array(input)?)),
        Kind::I64 => Value::I64(i64::from_be_bytes(read_array(input)?)),
        Kind::String => {
            String::from_utf8(read_bytes(input)?).map_or_else(|not| Value::Binary(not.into_bytes()), Value::Text)
        }
        Kind::Struct => Value::Struct(read_struct(input, depth)?),
        Kind::Map => {
            let (keys, values, length) = (read_kind(input)?, read_kind(input)?, read_length(input)?);
            let entry = |_| Ok((read_value(input, keys, depth)?, read_value(input, values, depth)?));
            Value::Map(keys, values, (0..length).map(entry).collect::<Result<_>>()?)
        }
        Kind::Set | Kind::List => {
            let (item, length) = (read_kind(input)?, read_length(input)?);
            let items = (0..length).map(|_| read_value(input, item, depth)).collect::<Result<_>>()?;
            if kind == Kind::Set { Value::Set(item, items) } else { Value::List(item, items) }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Message {
        let inner = Struct::new().with(1, Value::Binary(vec![0xff])).with(-2, Value::Double(0.5)).with(3, 7i64);
        let body = Struct::new()
            .with(1, Value::structs([inner, Struct::new()]))
            .with(2, Value::text_map([("k", "é")]))
            .with(3, Value::Set(Kind::Byte, vec![Value::Byte(-1)]))
            .with(4, true);
        Message { purpose: CALL, method: "m".into(), number: 9, body }
    }

    #[test]
    fn a_call_has_the_bytes_of_the_specification() {
        let call = Message { purpose: CALL, method: "f".into(), number: 2, body: Struct::new().with(1, "ab") };
        assert_eq!(call.encode(), b"\x80\x01\0\x01\0\0\0\x01f\0\0\0\x02\x0b\0\x01\0\0\0\x02ab\0");
    }

    #[test]
    fn a_message_reads_back_and_no_part_of_it_does() {
        let bytes = sample().encode();
        assert_eq!(Message::decode(&mut &bytes[..]).unwrap(), sample());
        assert!((0..bytes.len()).all(|end| Message::decode(&mut &bytes[..end]).is_err()));
    }

    #[test]
    fn deep_nesting_is_refused() {
        let bytes = [&sample().encode()[..13], &b"\x0c\0\x01".repeat(100_000)].concat();
        assert_eq!(Message::decode(&mut &bytes[..]).unwrap_err().to_string(), "values nest more than 64 deep");
    }

    #[test]
    fn fuzzed_bytes_give_an_error_or_a_message_that_can_be_sent_on() {
        for seed in mr_fuzz::seeds() {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..5000 {
                let mut bytes = sample().encode();
                for _ in 0..random.usize(1..4) {
                    let at = random.usize(..bytes.len());
                    bytes[at] = random.u8(..);
                }
                if let Ok(message) = Message::decode(&mut &bytes[..]) {
                    let sent = message.encode();
                    assert_eq!(Message::decode(&mut &sent[..]).unwrap().encode(), sent);
                }
            }
        }
    }
}

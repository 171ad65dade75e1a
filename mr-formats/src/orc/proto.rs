//! The messages of an ORC file's footers and indexes, with the fields that skep uses. The numbers are the format's.
//!
//! Bounds are bytes and not text, because some writers put bytes there.

use prost::{Enumeration, Message};

#[derive(Clone, Message)]
pub struct PostScript {
    #[prost(uint64, optional, tag = "1")]
    pub footer_length: Option<u64>,
    #[prost(enumeration = "CompressionKind", optional, tag = "2")]
    pub compression: Option<i32>,
    #[prost(uint64, optional, tag = "3")]
    pub compression_block_size: Option<u64>,
    #[prost(uint32, repeated, tag = "4")]
    pub version: Vec<u32>,
    #[prost(uint64, optional, tag = "5")]
    pub metadata_length: Option<u64>,
    #[prost(uint32, optional, tag = "6")]
    pub writer_version: Option<u32>,
    #[prost(string, optional, tag = "8000")]
    pub magic: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum CompressionKind {
    None = 0,
    Zlib = 1,
    Snappy = 2,
    Lzo = 3,
    Lz4 = 4,
    Zstd = 5,
}

#[derive(Clone, Message)]
pub struct Footer {
    #[prost(uint64, optional, tag = "1")]
    pub header_length: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub content_length: Option<u64>,
    #[prost(message, repeated, tag = "3")]
    pub stripes: Vec<StripeInformation>,
    #[prost(message, repeated, tag = "4")]
    pub types: Vec<Type>,
    #[prost(message, repeated, tag = "5")]
    pub metadata: Vec<UserMetadataItem>,
    #[prost(uint64, optional, tag = "6")]
    pub number_of_rows: Option<u64>,
    /// Each is a [`ColumnStatistics`].
    #[prost(bytes = "bytes", repeated, tag = "7")]
    pub statistics: Vec<bytes::Bytes>,
    #[prost(uint32, optional, tag = "8")]
    pub row_index_stride: Option<u32>,
    #[prost(uint32, optional, tag = "9")]
    pub writer: Option<u32>,
    #[prost(bytes = "vec", optional, tag = "10")]
    pub encryption: Option<Vec<u8>>,
    #[prost(enumeration = "CalendarKind", optional, tag = "11")]
    pub calendar: Option<i32>,
    #[prost(string, optional, tag = "12")]
    pub software_version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum CalendarKind {
    Unknown = 0,
    JulianGregorian = 1,
    ProlepticGregorian = 2,
}

#[derive(Clone, Copy, Message)]
pub struct StripeInformation {
    #[prost(uint64, optional, tag = "1")]
    pub offset: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub index_length: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub data_length: Option<u64>,
    #[prost(uint64, optional, tag = "4")]
    pub footer_length: Option<u64>,
    #[prost(uint64, optional, tag = "5")]
    pub number_of_rows: Option<u64>,
}

#[derive(Clone, Message)]
pub struct UserMetadataItem {
    #[prost(string, optional, tag = "1")]
    pub name: Option<String>,
}

#[derive(Clone, Message)]
pub struct Type {
    #[prost(enumeration = "TypeKind", optional, tag = "1")]
    pub kind: Option<i32>,
    #[prost(uint32, repeated, tag = "2")]
    pub subtypes: Vec<u32>,
    #[prost(string, repeated, tag = "3")]
    pub field_names: Vec<String>,
    #[prost(uint32, optional, tag = "4")]
    pub maximum_length: Option<u32>,
    #[prost(uint32, optional, tag = "5")]
    pub precision: Option<u32>,
    #[prost(uint32, optional, tag = "6")]
    pub scale: Option<u32>,
    #[prost(message, repeated, tag = "7")]
    pub attributes: Vec<Attribute>,
}

impl Type {
    /// The precision and scale. Hive 0.11's decimals had neither, and get ORC's defaults.
    pub fn decimal(&self) -> (u32, u32) {
        if self.precision() == 0 { (38, 10) } else { (self.precision(), self.scale()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum TypeKind {
    Boolean = 0,
    Byte = 1,
    Short = 2,
    Int = 3,
    Long = 4,
    Float = 5,
    Double = 6,
    String = 7,
    Binary = 8,
    Timestamp = 9,
    List = 10,
    Map = 11,
    Struct = 12,
    Union = 13,
    Decimal = 14,
    Date = 15,
    Varchar = 16,
    Char = 17,
    TimestampInstant = 18,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, optional, tag = "1")]
    pub key: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub value: Option<String>,
}

#[derive(Clone, Message)]
pub struct StripeFooter {
    #[prost(message, repeated, tag = "1")]
    pub streams: Vec<StreamInformation>,
    #[prost(message, repeated, tag = "2")]
    pub columns: Vec<ColumnEncoding>,
    #[prost(string, optional, tag = "3")]
    pub writer_timezone: Option<String>,
}

#[derive(Clone, Copy, Message)]
pub struct StreamInformation {
    #[prost(enumeration = "StreamKind", optional, tag = "1")]
    pub kind: Option<i32>,
    #[prost(uint32, optional, tag = "2")]
    pub column: Option<u32>,
    #[prost(uint64, optional, tag = "3")]
    pub length: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum StreamKind {
    Present = 0,
    Data = 1,
    Length = 2,
    DictionaryData = 3,
    Secondary = 5,
    RowIndex = 6,
    BloomFilter = 7,
    BloomFilterUtf8 = 8,
}

#[derive(Clone, Copy, Message)]
pub struct ColumnEncoding {
    #[prost(enumeration = "EncodingKind", optional, tag = "1")]
    pub kind: Option<i32>,
    #[prost(uint32, optional, tag = "2")]
    pub dictionary_size: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub bloom_encoding: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum EncodingKind {
    Direct = 0,
    Dictionary = 1,
    DirectV2 = 2,
    DictionaryV2 = 3,
}

#[derive(Clone, Message)]
pub struct Metadata {
    #[prost(message, repeated, tag = "1")]
    pub stripes: Vec<StripeStatistics>,
}

#[derive(Clone, Message)]
pub struct StripeStatistics {
    /// Each is a [`ColumnStatistics`]. A query decodes few of them.
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub columns: Vec<bytes::Bytes>,
}

#[derive(Clone, Message)]
pub struct RowIndex {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<RowIndexEntry>,
}

#[derive(Clone, Message)]
pub struct RowIndexEntry {
    #[prost(uint64, repeated, tag = "1")]
    pub positions: Vec<u64>,
    /// A [`ColumnStatistics`].
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub statistics: Option<bytes::Bytes>,
}

#[derive(Clone, Message)]
pub struct BloomFilterIndex {
    #[prost(message, repeated, tag = "1")]
    pub filters: Vec<BloomFilter>,
}

#[derive(Clone, Message)]
pub struct BloomFilter {
    #[prost(uint32, optional, tag = "1")]
    pub hash_functions: Option<u32>,
    /// In a `BloomFilter` stream.
    #[prost(fixed64, repeated, packed = "false", tag = "2")]
    pub words: Vec<u64>,
    /// In a `BloomFilterUtf8` stream.
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub bytes: Option<bytes::Bytes>,
}

#[derive(Clone, Message)]
pub struct ColumnStatistics {
    #[prost(uint64, optional, tag = "1")]
    pub number_of_values: Option<u64>,
    #[prost(message, optional, tag = "2")]
    pub integers: Option<IntegerStatistics>,
    #[prost(message, optional, tag = "3")]
    pub doubles: Option<DoubleStatistics>,
    #[prost(message, optional, tag = "4")]
    pub strings: Option<StringStatistics>,
    #[prost(message, optional, tag = "5")]
    pub booleans: Option<BooleanStatistics>,
    #[prost(message, optional, tag = "6")]
    pub decimals: Option<DecimalStatistics>,
    #[prost(message, optional, tag = "7")]
    pub dates: Option<DateStatistics>,
    #[prost(message, optional, tag = "8")]
    pub binaries: Option<BinaryStatistics>,
    #[prost(message, optional, tag = "9")]
    pub timestamps: Option<TimestampStatistics>,
    #[prost(bool, optional, tag = "10")]
    pub has_null: Option<bool>,
}

#[derive(Clone, Copy, Message)]
pub struct IntegerStatistics {
    #[prost(sint64, optional, tag = "1")]
    pub minimum: Option<i64>,
    #[prost(sint64, optional, tag = "2")]
    pub maximum: Option<i64>,
}

#[derive(Clone, Copy, Message)]
pub struct DoubleStatistics {
    #[prost(double, optional, tag = "1")]
    pub minimum: Option<f64>,
    #[prost(double, optional, tag = "2")]
    pub maximum: Option<f64>,
    #[prost(double, optional, tag = "3")]
    pub sum: Option<f64>,
}

#[derive(Clone, Message)]
pub struct StringStatistics {
    #[prost(bytes = "vec", optional, tag = "1")]
    pub minimum: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub maximum: Option<Vec<u8>>,
    #[prost(sint64, optional, tag = "3")]
    pub total_length: Option<i64>,
    #[prost(bytes = "vec", optional, tag = "4")]
    pub lower_bound: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub upper_bound: Option<Vec<u8>>,
}

#[derive(Clone, Message)]
pub struct BooleanStatistics {
    /// Just one number.
    #[prost(uint64, repeated, tag = "1")]
    pub trues: Vec<u64>,
}

#[derive(Clone, Message)]
pub struct DecimalStatistics {
    #[prost(string, optional, tag = "1")]
    pub minimum: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub maximum: Option<String>,
}

#[derive(Clone, Copy, Message)]
pub struct DateStatistics {
    #[prost(sint32, optional, tag = "1")]
    pub minimum: Option<i32>,
    #[prost(sint32, optional, tag = "2")]
    pub maximum: Option<i32>,
}

#[derive(Clone, Copy, Message)]
pub struct BinaryStatistics {
    #[prost(sint64, optional, tag = "1")]
    pub total_length: Option<i64>,
}

/// In milliseconds.
#[derive(Clone, Copy, Message)]
pub struct TimestampStatistics {
    #[prost(sint64, optional, tag = "3")]
    pub minimum_utc: Option<i64>,
    #[prost(sint64, optional, tag = "4")]
    pub maximum_utc: Option<i64>,
}

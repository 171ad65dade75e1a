//! The types of settings that take one of a few words, or a name of some kind.

use mr_java::Zone;

use super::values::SettingValue;

/// Declares a type whose values are a few words.
macro_rules! choice {
    ($name:ident, $expected:literal: $($word:pat => $variant:ident),+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant),+
        }

        impl SettingValue for $name {
            const EXPECTED: &str = $expected;

            fn parse(text: &str) -> Option<Self> {
                match text.to_ascii_lowercase().as_str() {
                    $($word => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    };
}

/// Declares a kind of text, by its test.
macro_rules! kind {
    ($name:ident, $expected:literal, $accepts:expr) => {
        pub(super) struct $name;

        impl SettingValue for $name {
            const EXPECTED: &str = $expected;

            fn parse(text: &str) -> Option<Self> {
                let accepts: fn(&str) -> bool = $accepts;
                accepts(text).then_some(Self)
            }
        }
    };
}

choice!(BucketingVersion, "1 or 2": "1" => One, "2" => Two);
choice!(Compatibility, "0.12, 0.13 or latest": "0.12" => Classic, "0.13" | "latest" => Ansi);
choice!(Engine, "local or spark": "local" => Local, "spark" => Spark);
choice!(Mode, "strict or nonstrict": "strict" => Strict, "nonstrict" => Nonstrict);
choice!(PathValidation, "throw, skip or ignore": "throw" => Throw, "skip" | "ignore" => Skip);
choice!(QuotedIdentifiers, "column or none": "column" => Column, "none" => None);

/// How files are shared among map tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    Combine,
    Plain,
    Bucketized,
}

impl SettingValue for InputFormat {
    const EXPECTED: &str = "the class CombineHiveInputFormat, HiveInputFormat or BucketizedHiveInputFormat";

    fn parse(text: &str) -> Option<Self> {
        match without_package(text) {
            // Hudi's subclass differs only for Hudi's tables.
            "CombineHiveInputFormat" | "HoodieCombineHiveInputFormat" => Some(Self::Combine),
            "HiveInputFormat" => Some(Self::Plain),
            "BucketizedHiveInputFormat" => Some(Self::Bucketized),
            _ => None,
        }
    }
}

// These take all that Hive does. What skep lacks of it fails the statement that needs it, and not each script or site
// that names it.

const FILE_FORMATS: &str = "textfile jsonfile orc orcfile parquet parquetfile sequencefile rcfile avro";
const CODEC_CLASSES: &str = "DefaultCodec DeflateCodec GzipCodec BZip2Codec ZStandardCodec SnappyCodec Lz4Codec \
    LzoCodec LzopCodec BrotliCodec";

kind!(FileFormatName, "a format such as TextFile, ORC or Parquet", |text| is_among(FILE_FORMATS, text));
kind!(FileFormatOrNone, "none, or a format such as TextFile, ORC or Parquet", |text| {
    is_among(FILE_FORMATS, text) || text.eq_ignore_ascii_case("none")
});
kind!(CodecClass, "a class such as org.apache.hadoop.io.compress.GzipCodec", |text| {
    is_among(CODEC_CLASSES, without_package(text))
});
kind!(OrcCodec, "a codec such as ZLIB, SNAPPY or NONE", |text| is_among("none zlib snappy lzo lz4 zstd brotli", text));
kind!(ParquetCodec, "a codec such as SNAPPY, GZIP or UNCOMPRESSED", |text| {
    is_among("uncompressed none snappy gzip lzo lz4 lz4_raw zstd brotli", text)
});
kind!(ZoneId, "LOCAL, or a zone such as Europe/Paris or GMT+01:00", |text| Zone::local(text).is_ok());
kind!(Extension, "the end of a file's name", |text| !text.contains(|sign: char| sign == '/' || sign.is_control()));
kind!(Assignments, "a list such as a=1,b=2", |text| super::items(text).all(|item| item.contains('=')));

/// `words` have blanks between them, and may be in any letter case.
pub(super) fn is_among(words: &str, text: &str) -> bool {
    words.split(' ').any(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn without_package(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

//! Readers and writers of table files: text, ORC, Parquet.

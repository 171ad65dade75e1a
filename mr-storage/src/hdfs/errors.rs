//! The client's errors, in words that name the cause and without Java's stack traces.

use hdfs_native::HdfsError;
use mr_core::{Error, ErrorKind};

/// Exceptions that trying again would only repeat, by the end of their class's name.
const LASTING: [&str; 7] = [
    "AccessControlException",
    "AuthorizationException",
    "QuotaExceededException",
    "ParentNotDirectoryException",
    "InvalidPathException",
    "SaslException",
    "InvalidToken",
];

/// hdfs-native 0.16 spells the id of a data encryption key without its sign, and a DataNode then hangs up.
pub const NEGATIVE_KEY: &str = "a NumberFormatException in the DataNode's log means that the active NameNode numbers \
    its keys below 0, as Hadoop 2's second one does. skep cannot use those: fail over to the first";

pub fn is_hang_up(cause: &HdfsError) -> bool {
    match cause {
        HdfsError::IOError(cause) => cause.kind() == std::io::ErrorKind::UnexpectedEof,
        other => matches!(other, HdfsError::DataTransferError(_)),
    }
}

pub async fn unless_missing<T>(
    request: impl Future<Output = hdfs_native::Result<T>>,
) -> hdfs_native::Result<Option<T>> {
    match request.await {
        Err(HdfsError::FileNotFound(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

pub fn unreachable(verb: &str, url: &str, failures: &str) -> Error {
    Error::io(format_args!("cannot {verb} {url}"), format_args!("no NameNode answers ({failures})"))
        .with_help("check that HDFS is up, and that HADOOP_CONF_DIR holds its hdfs-site.xml")
}

pub fn describe(verb: &str, url: &str, cause: HdfsError) -> Error {
    let error = |kind, cause: &str| {
        Error::new(kind, format!("cannot {verb} {url}: {}", cause.lines().next().unwrap_or_default().trim_end()))
    };
    match cause {
        HdfsError::GSSAPIError(_, _, cause) | HdfsError::SASLError(cause) => {
            error(ErrorKind::Invalid, &format!("Kerberos failed: {cause}"))
                .with_help("`klist` shows your ticket, and `kinit` gets a new one")
        }
        HdfsError::NoSASLMechanism => error(ErrorKind::Invalid, "the NameNode wants Kerberos, and there is no ticket")
            .with_help("run `kinit`, and check that hadoop.security.authentication is `kerberos`"),
        HdfsError::PermissionDenied(cause) | HdfsError::AlreadyExists(cause) => error(ErrorKind::Invalid, &cause),
        HdfsError::UnsupportedFeature(cause) if cause.contains("encryption zone") => {
            error(ErrorKind::Invalid, "it is in an encryption zone, and skep has no client for the KMS")
        }
        HdfsError::FileNotFound(_) => error(ErrorKind::Io, "there is no such file or folder"),
        HdfsError::DataTransferError(cause) if cause.starts_with("All DataNodes failed") => {
            error(ErrorKind::Io, "no DataNode could serve one of its blocks")
        }
        HdfsError::RPCError(class, cause) | HdfsError::FatalRPCError(class, cause) => {
            let is_lasting = LASTING.iter().any(|name| class.ends_with(name));
            error(if is_lasting { ErrorKind::Invalid } else { ErrorKind::Io }, &cause)
        }
        other => error(ErrorKind::Io, &other.to_string()),
    }
}

//! The settings that say who can read new objects and how they are kept. Each is obeyed or refused.

use mr_core::settings::{S3_ACL, S3_STORAGE_CLASS};
use mr_core::{Error, Result};
use object_store::{HeaderMap, HeaderValue};

use super::options::Options;

const ACLS: [(&str, &str); 8] = [
    ("Private", "private"),
    ("PublicRead", "public-read"),
    ("PublicReadWrite", "public-read-write"),
    ("AuthenticatedRead", "authenticated-read"),
    ("AwsExecRead", "aws-exec-read"),
    ("LogDeliveryWrite", "log-delivery-write"),
    ("BucketOwnerRead", "bucket-owner-read"),
    ("BucketOwnerFullControl", "bucket-owner-full-control"),
];

/// Not the archives' classes, from which a staged file could not be moved into its table.
const STORAGE_CLASSES: [&str; 7] =
    ["STANDARD", "REDUCED_REDUNDANCY", "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "GLACIER_IR", "OUTPOSTS"];

/// Settings that change where requests go, as whom, or who can read the objects, each with the value that does not.
/// Those that do not start with `fs.s3a.` are EMR's or S3N's.
const UNSUPPORTED: [(&str, &str); 21] = [
    ("fs.s3a.accesspoint.arn", ""),
    ("fs.s3a.accesspoint.required", "false"),
    ("fs.s3a.access.grants.enabled", "false"),
    ("fs.s3a.custom.signers", ""),
    ("fs.s3a.delegation.token.binding", ""),
    ("fs.s3a.encryption.context", ""),
    ("fs.s3a.endpoint.fips", "false"),
    ("fs.s3a.proxy.domain", ""),
    ("fs.s3a.proxy.workstation", ""),
    ("fs.s3a.s3.client.factory.impl", "org.apache.hadoop.fs.s3a.DefaultS3ClientFactory"),
    ("fs.s3a.security.credential.provider.path", ""),
    ("fs.s3a.signing-algorithm", "AWSS3V4SignerType"),
    ("fs.s3.canned.acl", ""),
    ("fs.s3.cse.enabled", "false"),
    ("fs.s3.enableServerSideEncryption", "false"),
    ("fs.s3.endpoint", ""),
    ("fs.s3.serverSideEncryption.kms.keyId", ""),
    ("fs.s3.customAWSCredentialsProvider", ""),
    ("fs.s3.useRequesterPaysHeader", "false"),
    ("fs.s3n.endpoint", ""),
    ("fs.s3n.server-side-encryption-algorithm", ""),
];

impl Options<'_> {
    /// What a request that makes an object says of it.
    pub fn creation_headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        if let Some(acl) = self.text(&S3_ACL) {
            let known = ACLS.iter().find(|(name, header)| acl.eq_ignore_ascii_case(name) || acl == *header);
            let unknown =
                || Error::invalid(format!("`{acl}` is not one of S3's ACLs")).suggest(&acl, ACLS.map(|acl| acl.0));
            headers.insert("x-amz-acl", HeaderValue::from_static(known.ok_or_else(unknown)?.1));
        }
        if let Some(class) = self.text(&S3_STORAGE_CLASS) {
            let known = STORAGE_CLASSES.iter().find(|name| class.eq_ignore_ascii_case(name)).ok_or_else(|| {
                Error::invalid(format!("skep cannot write objects of the class {class}"))
                    .with_help(format!("it has {}", STORAGE_CLASSES.join(", ")))
            })?;
            headers.insert("x-amz-storage-class", HeaderValue::from_static(known));
        }
        Ok(headers)
    }

    pub fn refuse_unsupported(&self) -> Result<()> {
        for (name, idle) in UNSUPPORTED {
            let set = [self.own_name(name), name.into()]
                .into_iter()
                .find_map(|name| Some((self.settings.text(&name)?.trim(), name)));
            if let Some((value, name)) = set
                && !value.is_empty()
                && !value.eq_ignore_ascii_case(idle)
            {
                return Err(Error::invalid(format!("skep cannot obey `{name}`"))
                    .with_help("reset it; docs/s3.md lists the settings for endpoints, keys, ACLs and encryption"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::options::tests::with;

    #[test]
    fn what_would_change_who_can_read_is_obeyed_or_refused() {
        let headers = |pairs: &[(&str, &str)]| with(pairs, |options| options.creation_headers());
        let set =
            headers(&[("bucket.logs.acl.default", "BucketOwnerFullControl"), ("create.storage.class", "glacier_ir")]);
        let set = set.unwrap();
        assert_eq!([&set["x-amz-acl"], &set["x-amz-storage-class"]], ["bucket-owner-full-control", "GLACIER_IR"]);
        assert_eq!(headers(&[("acl.default", "Privat")]).unwrap_err().help(), Some("did you mean `Private`?"));

        let is_refused = |name, value| with(&[(name, value)], |options| options.refuse_unsupported().is_err());
        assert!(is_refused("bucket.logs.accesspoint.arn", "arn") && is_refused("endpoint.fips", "true"));
        assert!(!is_refused("bucket.other.accesspoint.arn", "arn") && !is_refused("endpoint.fips", "FALSE"));
    }
}

//! One interface to files: local disks and S3.

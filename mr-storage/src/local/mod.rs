//! Files on this machine.

mod attributes;
mod file;
pub(crate) mod moving;
mod permissions;
mod removal;

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use mr_core::{Error, Result};
use nix::unistd::{AccessFlags, access};

use self::file::{Reader, Writer};
pub(crate) use self::permissions::Maker;
use crate::path::parent;
use crate::{Access, Attributes, Change, Entry, ReadFile, Storage, WriteFile, join};

pub struct LocalDisk;

pub(crate) fn failed(verb: &str, path: &str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::io(format_args!("cannot {verb} {path}"), cause)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn entry(path: String, metadata: &Metadata) -> Entry {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Entry {
        version: file::unsampled_version(metadata).into(),
        path,
        is_folder: metadata.is_dir(),
        bytes: metadata.len(),
        modified: modified.unwrap_or_default().as_nanos(),
    }
}

impl LocalDisk {
    /// Whether a file goes from one of these existing folders to the other without being copied. The two ends of a
    /// bind mount have one device, so only trying tells: Linux compares the mounts before it looks for the file.
    pub fn is_one_mount(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
        const ABSENT: &str = ".skep-no-such-file";
        let (a, b) = (a.as_ref(), b.as_ref());
        let device = |folder: &Path| fs::metadata(folder).map(|metadata| metadata.dev()).ok();
        let tried = fs::rename(a.join(ABSENT), b.join(ABSENT));
        device(a) == device(b) && !tried.is_err_and(|error| error.kind() == ErrorKind::CrossesDevices)
    }
}

impl Storage for LocalDisk {
    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let mut entries = vec![];
        for found in unless_missing(fs::read_dir(folder)).map_err(failed("list", folder))?.into_iter().flatten() {
            let found = found.map_err(failed("list", folder))?;
            let name = found.file_name().into_string().map_err(|name| {
                Error::data(format!("{folder} holds {name:?}, whose name is not UTF-8"))
                    .with_help("rename it, for instance with `convmv -r -f latin1 -t utf8 --notest`")
            })?;
            let path = join(folder, &name);
            // A dangling link is listed, so that reading it fails by name instead of losing rows.
            let metadata = match found.metadata() {
                Ok(link) if link.is_symlink() => fs::metadata(&path).or(Ok(link)),
                other => other,
            };
            if let Some(metadata) = unless_missing(metadata).map_err(failed("inspect", &path))? {
                entries.push(entry(path, &metadata));
            }
        }
        file::add_samples(&mut entries);
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        let metadata = unless_missing(fs::metadata(path)).map_err(failed("inspect", path))?;
        let mut found = metadata.map(|metadata| entry(path.into(), &metadata));
        file::add_samples(found.as_mut_slice());
        Ok(found)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        Ok(Arc::new(Reader::open(path)?))
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        Maker(None).file(path, None)
    }

    fn create_within(&self, path: &str, limit: Access) -> Result<Box<dyn WriteFile>> {
        Maker(None).file(path, Some(limit))
    }

    fn append(&self, path: &str) -> Result<Option<Box<dyn WriteFile>>> {
        let file = fs::File::options().append(true).open(path).map_err(failed("append to", path))?;
        Ok(Some(Box::new(Writer::new(file, path))))
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        Maker(None).folder(folder)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        moving::rename(from.as_ref(), to.as_ref())
            .map_err(|cause| Error::io(format_args!("cannot move {from} to {to}"), cause))
    }

    fn renames_atomically(&self, from: &str, to: &str) -> Result<bool> {
        // `from` itself is looked at too, as a mount point cannot be renamed.
        let nearest_folder = |path| Path::new(path).ancestors().find(|above| above.is_dir()).unwrap_or(Path::new("/"));
        let [source, beside_source, beside_target] = [from, parent(from), parent(to)].map(nearest_folder);
        Ok(Self::is_one_mount(source, beside_source) && Self::is_one_mount(beside_source, beside_target))
    }

    fn remove(&self, path: &str) -> Result<()> {
        removal::remove(path.as_ref()).map_err(failed("remove", path))
    }

    fn remove_if_empty(&self, folder: &str) -> Result<()> {
        // Whatever keeps it, such as being a mount point, is as good a reason as files.
        fs::remove_dir(folder).ok();
        Ok(())
    }

    fn check_writable(&self, folder: &str) -> Result<()> {
        let allowed = access(folder, AccessFlags::W_OK | AccessFlags::X_OK);
        allowed.map_err(|cause| failed("change the folder", folder)(cause.into()))
    }

    fn attributes(&self, entries: &[Entry]) -> Result<Vec<Attributes>> {
        attributes::of(entries)
    }

    fn change(&self, path: &str, change: Change) -> Result<bool> {
        attributes::change(path, change).map_err(failed("change", path))
    }

    fn sync_file(&self, path: &str) -> Result<()> {
        fs::File::open(path).and_then(|file| file.sync_data()).map_err(failed("sync", path))
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        moving::sync_folder(folder.as_ref()).map_err(failed("sync", folder))
    }
}

//! ADD FILE, and reading scripts. As in Hive, a bare path is local here whatever the default file system is.

use std::env;
use std::path::Path;

use mr_core::{Error, Result};
use mr_runtime::LockedFolder;
use mr_storage::path::{is_url, resolve_local};
use mr_storage::{copy_tree, file_name, join, read_blocks};

use crate::session::{Output, Script, Session};

const DOWNLOAD_PREFIX: &str = "skep-added-";

/// The local copy of a remote file that was added. It lasts as long as the session.
pub struct Download {
    url: String,
    path: String,
    _folder: LockedFolder,
}

impl Session {
    /// Reads a script from a local path or a URL.
    pub fn read_script(&self, path: &Path, output: &mut dyn Output) -> Result<Script> {
        let Some(url) =
            path.to_str().filter(|text| text.contains(":/") && !self.settings().caller().locate(path).exists())
        else {
            return Script::read(path, self.settings().caller(), output);
        };
        self.storage.configure(self.settings());
        let read = || {
            let (file, mut bytes) = (self.storage.open(&resolve_local(url, self.settings())?)?, vec![]);
            read_blocks(&*file, 0..file.bytes(), |block| {
                bytes.extend_from_slice(block);
                self.check_cancelled()
            })?;
            Ok(bytes)
        };
        let bytes = read().map_err(|error: Error| error.context("cannot read the script"))?;
        Ok(Script::decode(url, &bytes, output))
    }

    /// Scripts see an added file under its bare name, so it replaces an earlier one of that name.
    pub(super) fn add_file(&mut self, file: &str) -> Result<()> {
        let mut path = resolve_local(file, self.settings())?;
        if is_url(&path) {
            path = self.download(path)?;
        } else if !Path::new(&path).exists() {
            return Err(Error::invalid(format!("cannot add {path}: there is no such local file")));
        }
        self.added_files.retain(|added| file_name(added) != file_name(&path));
        self.added_files.push(path);
        self.downloads.retain(|download| self.added_files.contains(&download.path));
        Ok(())
    }

    fn download(&mut self, url: String) -> Result<String> {
        let missing = || Error::invalid(format!("cannot add {url}: there is no such file"));
        let source = self.storage.stat(&url)?.ok_or_else(missing)?;
        LockedFolder::clear_abandoned(&env::temp_dir(), DOWNLOAD_PREFIX);
        let folder = LockedFolder::create(&env::temp_dir(), DOWNLOAD_PREFIX)
            .map_err(|cause| Error::io(format_args!("cannot make a folder for {url}"), cause))?;
        // Apart from the folder's own lock file, whose name the added file may have too.
        let files = join(&folder.path().to_string_lossy(), "files");
        let path = join(&files, source.name());
        self.storage.create_folder(&files)?;
        copy_tree(&*self.storage, &source, &path)?;
        self.downloads.push(Download { url, path: path.clone(), _folder: folder });
        Ok(path)
    }

    /// The added files that `files` name, or all if they name none.
    pub(super) fn added_among(&self, files: &[String]) -> Result<Vec<String>> {
        let mut named: Vec<_> = files.iter().map(|file| resolve_local(file, self.settings())).collect::<Result<_>>()?;
        let copies = self.downloads.iter().filter(|download| named.contains(&download.url));
        named.extend(Vec::from_iter(copies.map(|download| download.path.clone())));
        Ok(self.added_files.iter().filter(|added| named.is_empty() || named.contains(added)).cloned().collect())
    }
}

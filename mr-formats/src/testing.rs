//! What the tests of all formats share: a file in a scratch folder, and a task that remembers what it is told.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use mr_core::report::{Counters, Warning};
use mr_core::scan::{DataFile, FileFormat, FileScan, ScanColumn, ScanFilter};
use mr_core::task::{BatchStore, Task, TaskContext};
use mr_core::{Batch, DataType, Field, MemoryPool, Result, Settings};
use mr_storage::{LocalDisk, Storage};

#[derive(Default)]
pub struct Listener {
    pub settings: Settings,
    pub counters: Mutex<Counters>,
    pub warnings: Mutex<Vec<Warning>>,
}

impl TaskContext for Listener {
    fn count(&self, counter: &str, amount: u64) {
        *self.counters.lock().unwrap().entry(counter.into()).or_default() += amount;
    }

    fn warn(&self, warning: Warning) {
        self.warnings.lock().unwrap().push(warning);
    }

    fn check_cancelled(&self) -> Result<()> {
        Ok(())
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn number(&self) -> usize {
        0
    }

    fn seed(&self) -> u64 {
        0
    }

    fn memory_limit(&self) -> usize {
        usize::MAX
    }

    fn pool(&self) -> &MemoryPool {
        unreachable!("readers keep no memory")
    }

    fn store(&self, _: usize) -> Box<dyn BatchStore> {
        unreachable!("readers keep no rows")
    }

    fn move_off_heap(&self, _: &Batch) -> Result<Batch> {
        unreachable!("readers keep no rows")
    }
}

/// A table `t` of one file, with columns `c0`, `c1` and so on, all of which are read.
pub struct Table {
    pub scan: FileScan,
    pub listener: Arc<Listener>,
    _folder: tempfile::TempDir,
}

impl Table {
    pub fn new(format: &FileFormat, types: &[DataType], content: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = format!("{}/data{}", folder.path().display(), crate::extension(format));
        let column = |(at, data_type): (usize, &DataType)| Field::new(format!("c{at}"), data_type.clone());
        let scan = FileScan {
            name: "t".into(),
            format: format.clone(),
            stored_columns: types.iter().enumerate().map(column).collect(),
            aliases: Default::default(),
            partition_columns: vec![],
            projection: (0..types.len()).map(ScanColumn::Stored).collect(),
            files: vec![DataFile { path, bytes: 0, version: 0, partition_values: [].into(), bucket: None }],
        };
        let mut table = Self { scan, listener: Arc::default(), _folder: folder };
        table.replace(content.as_ref());
        table
    }

    pub fn written(format: &FileFormat, types: &[DataType], batch: &Batch) -> Result<Self> {
        let mut table = Self::new(format, types, "");
        let mut writer = crate::writer(LocalDisk.create(table.path())?, format, &table.scan.stored_columns)?;
        writer.write(batch)?;
        table.scan.files[0].bytes = writer.finish(false)?;
        Ok(table)
    }

    pub fn path(&self) -> &str {
        &self.scan.files[0].path
    }

    pub fn content(&self) -> Vec<u8> {
        std::fs::read(self.path()).unwrap()
    }

    pub fn replace(&mut self, content: &[u8]) {
        std::fs::write(self.path(), content).unwrap();
        self.scan.files[0].bytes = content.len() as u64;
    }

    pub fn read(&self, range: Range<u64>, filters: &mut [Box<dyn ScanFilter>]) -> Result<Vec<Batch>> {
        let task: Task = self.listener.clone();
        let file = &self.scan.files[0];
        crate::read(LocalDisk.open(&file.path)?, &self.scan, file, range, filters, &task)?.collect()
    }

    pub fn rows(&self) -> Result<Batch> {
        Batch::concat(&self.read(0..self.scan.files[0].bytes, &mut [])?)
    }

    /// The stored columns as the CLI prints them, but with `|` for the tabs.
    pub fn printed(&self) -> String {
        let types: Vec<_> = self.scan.stored_columns.iter().map(|column| column.data_type.clone()).collect();
        let mut out = vec![];
        mr_core::text::write_cli_rows(&self.rows().unwrap(), &types, &mut out);
        String::from_utf8_lossy(&out).replace('\t', "|")
    }
}

//! A job whose mappers make up rows or pass them on, and whose reducers say which rows they got.

use std::path::Path;
use std::sync::Arc;

use mr_core::job::{Channel, Code, DatasetId, Exchange, FileOutput, Input, Job, Output, Partitioning, Shuffle};
use mr_core::key::SortKey;
use mr_core::report::WrittenFile;
use mr_core::scan::{DataFile, FileFormat, FileScan, ScanColumn};
use mr_core::task::{Batches, Collector, Flow, JobCode, Mapper, Reducer, Target, Task};
use mr_core::{Batch, ColumnExt, DataType, Field, Result, Settings, column, wire};
use mr_runtime::{JobOutcome, Runtime};
use mr_storage::{LocalDisk, Storage};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub const RESULT: DatasetId = DatasetId(0);
pub const HOT_KEY: i64 = 7;

/// The columns of a [`Row`].
pub const KEY: usize = 0;
pub const TEXT: usize = 1;
pub const ID: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub key: Option<i64>,
    pub text: String,
    /// Rises through the input, which shows whether ties kept their order.
    pub id: i64,
}

/// Seeded rows for one input.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Table {
    pub tasks: usize,
    pub rows_per_task: usize,
    pub keys: i64,
    pub hot_percent: u8,
    pub null_percent: u8,
    /// Makes each task's keys rise, after those of the task before.
    pub is_sorted: bool,
}

impl Table {
    pub fn new(tasks: usize, rows_per_task: usize, keys: i64) -> Self {
        Self { tasks, rows_per_task, keys, hot_percent: 0, null_percent: 0, is_sorted: false }
    }

    fn task_rows(&self, task: usize) -> Vec<Row> {
        let mut random = fastrand::Rng::with_seed(task as u64);
        let row = |id: usize| {
            let key = match random.u8(..100) {
                _ if self.is_sorted => Some(id as i64 / 3),
                draw if draw < self.hot_percent => Some(HOT_KEY),
                draw if draw < self.hot_percent + self.null_percent => None,
                _ => Some(random.i64(..).rem_euclid(self.keys)),
            };
            Row {
                key,
                text: format!("{}{}", "long prefix ".repeat(random.usize(..3)), random.u16(..300)),
                id: id as i64,
            }
        };
        (task * self.rows_per_task..(task + 1) * self.rows_per_task).map(row).collect()
    }

    pub fn rows(&self) -> Vec<Row> {
        (0..self.tasks).flat_map(|task| self.task_rows(task)).collect()
    }
}

pub fn fields() -> Vec<Field> {
    vec![Field::new("key", DataType::BigInt), Field::new("text", DataType::String), Field::new("id", DataType::BigInt)]
}

pub fn to_batch(rows: &[Row]) -> Batch {
    let keys: column::Ints = rows.iter().map(|row| row.key).collect();
    let texts = column::Bytes::from_iter_values(rows.iter().map(|row| &row.text));
    let ids = column::ints(rows.iter().map(|row| row.id).collect(), None);
    Batch::new(vec![Arc::new(keys), Arc::new(texts), ids], rows.len())
}

pub fn to_rows(batch: &Batch) -> Vec<Row> {
    let row = |row| Row {
        key: batch.column(KEY).value_at(row).as_int(),
        text: String::from_utf8_lossy(batch.column(TEXT).bytes().value(row)).into(),
        id: batch.column(ID).ints().value(row),
    };
    (0..batch.rows()).map(row).collect()
}

#[derive(Serialize, Deserialize)]
struct Relay {
    /// For each input, the rows to make up, if it has none of its own.
    tables: Vec<Option<Table>>,
    is_map_only: bool,
}

struct RelayMapper {
    made_up: Option<Batch>,
    target: Target,
}

/// Emits each channel in turn, with the reducer's and the channel's numbers as two more columns.
struct RelayReducer(usize);

impl JobCode for Relay {
    fn mapper(&self, input: usize, task: &Task) -> Result<Box<dyn Mapper>> {
        let tasks_before: usize = self.tables[..input].iter().flatten().map(|table| table.tasks).sum();
        Ok(Box::new(RelayMapper {
            made_up: self.tables[input].map(|table| to_batch(&table.task_rows(task.number() - tasks_before))),
            target: if self.is_map_only { Target::Output(0) } else { Target::Channel(input) },
        }))
    }

    fn reducer(&self, task: &Task) -> Result<Box<dyn Reducer>> {
        Ok(Box::new(RelayReducer(task.number())))
    }
}

impl Mapper for RelayMapper {
    fn map(&mut self, batch: Batch, out: &mut dyn Collector) -> Result<Flow> {
        let rows = self.made_up.take().unwrap_or_else(|| batch.project(&[KEY, TEXT, ID]));
        rows.chunks(700).try_for_each(|rows| out.emit(self.target, rows))?;
        Ok(Flow::More)
    }
}

impl Reducer for RelayReducer {
    fn reduce(&mut self, channels: Vec<Batches<'_>>, out: &mut dyn Collector) -> Result<()> {
        for (channel, batches) in channels.into_iter().enumerate() {
            for batch in batches {
                let batch = batch?;
                assert!(!batch.is_empty());
                let labels = [self.0, channel].map(|label| column::ints(vec![label as i64; batch.rows()], None));
                out.emit(Target::Output(0), batch.extended(labels))?;
            }
        }
        Ok(())
    }
}

fn load_relay(parameters: &[u8], _: Vec<Batches<'_>>, _: &Task) -> Result<Box<dyn JobCode>> {
    Ok(Box::new(wire::decode::<Relay>(parameters)?))
}

pub fn channel(partitioning: Partitioning, order: &[SortKey]) -> Channel {
    Channel { name: "t".into(), columns: fields(), partitioning, order: order.to_vec(), share_keys_from: None }
}

pub fn by_key() -> Channel {
    channel(Partitioning::Hash(vec![KEY]), &[SortKey::ascending(KEY)])
}

pub fn shuffle(channels: Vec<Channel>) -> Exchange {
    Exchange::Shuffle(Shuffle { channels, reducers: None })
}

/// A runtime with a folder of its own, which holds its scratch folder too.
pub struct Bench {
    pub runtime: Runtime,
    pub settings: Settings,
    pub folder: TempDir,
}

impl Bench {
    pub fn new(set: &[(&str, &str)]) -> Self {
        Self::on(Arc::new(LocalDisk), set)
    }

    pub fn on(storage: Arc<dyn Storage>, set: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut settings = Settings::default();
        let scratch = format!("{}/scratch", folder.path().display());
        for (name, value) in [("hive.exec.scratchdir", scratch.as_str()), ("skep.threads", "2")].iter().chain(set) {
            settings.set(name, value).unwrap();
        }
        let runtime = Runtime::new(storage, &settings, &[("relay", load_relay)], Arc::default()).unwrap();
        Self { runtime, settings, folder }
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder.path().display())
    }

    /// A job that makes up the `tables` and leaves its rows in [`RESULT`].
    pub fn job(&self, tables: &[Table], exchange: Exchange) -> Job {
        let inputs = tables.iter().map(|table| (Input::Generated { tasks: table.tasks }, Some(*table)));
        self.relay(inputs.collect(), exchange)
    }

    pub fn job_reading(&self, inputs: Vec<Input>, exchange: Exchange) -> Job {
        self.relay(inputs.into_iter().map(|input| (input, None)).collect(), exchange)
    }

    fn relay(&self, inputs: Vec<(Input, Option<Table>)>, exchange: Exchange) -> Job {
        let (inputs, tables) = inputs.into_iter().unzip();
        let relay = Relay { tables, is_map_only: matches!(exchange, Exchange::None) };
        Job {
            id: 1,
            name: "relay".into(),
            is_local_task: false,
            code: Code { name: "relay".into(), parameters: wire::encode(&relay).unwrap() },
            inputs,
            side_inputs: vec![],
            exchange,
            outputs: vec![Output::Dataset(RESULT)],
            enough_map_rows: None,
            settings: self.settings.clone(),
        }
    }

    /// Text files in the folder `out`. Columns after the first `stored` choose the partition.
    pub fn file_output(&self, mut columns: Vec<Field>, stored: usize) -> Vec<Output> {
        let partition_columns = columns.split_off(stored);
        let (folder, format) = (self.path("out"), FileFormat::new("text"));
        vec![Output::Files(FileOutput {
            folder,
            format,
            columns,
            partition_columns,
            durable: false,
            keep_empty: false,
        })]
    }

    /// Writes a text file for each list of rows, with its bucket.
    pub fn file_input(&self, name: &str, files: &[(Option<u32>, Vec<Row>)]) -> Input {
        let write = |(number, (bucket, rows)): (usize, &(Option<u32>, Vec<Row>))| {
            let (path, text) = (self.path(&format!("{name}-{number}")), to_text(rows));
            std::fs::write(&path, &text).unwrap();
            DataFile { path, bytes: text.len() as u64, version: 0, partition_values: [].into(), bucket: *bucket }
        };
        Input::Files(FileScan {
            name: name.into(),
            format: FileFormat::new("text"),
            stored_columns: fields(),
            aliases: Default::default(),
            partition_columns: vec![],
            projection: [KEY, TEXT, ID].map(ScanColumn::Stored).to_vec(),
            files: files.iter().enumerate().map(write).collect(),
        })
    }

    pub fn run(&self, job: Job) -> JobOutcome {
        self.runtime.run(&[job]).unwrap().swap_remove(0)
    }

    pub fn rows(&self, dataset: DatasetId) -> Vec<Row> {
        self.runtime.read(dataset).unwrap().flat_map(|batch| to_rows(&batch.unwrap())).collect()
    }

    /// The rows of one channel that each of the first `reducers` got.
    pub fn received(&self, channel: usize, reducers: usize) -> Vec<Vec<Row>> {
        let mut received = vec![vec![]; reducers];
        for batch in self.runtime.read(RESULT).unwrap().map(Result::unwrap) {
            let label = |column: usize, row| batch.column(ID + column).ints().value(row) as usize;
            for (at, row) in to_rows(&batch).into_iter().enumerate().filter(|&(at, _)| label(2, at) == channel) {
                received[label(1, at)].push(row);
            }
        }
        received
    }
}

pub fn to_text(rows: &[Row]) -> String {
    let key = |row: &Row| row.key.map_or("\\N".into(), |key| key.to_string());
    rows.iter().map(|row| format!("{}\x01{}\x01{}\n", key(row), row.text, row.id)).collect()
}

pub fn contents(file: &WrittenFile) -> String {
    std::fs::read_to_string(&file.path).unwrap()
}

/// The files anywhere under `folder`.
pub fn files_under(folder: impl AsRef<Path>) -> Vec<String> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(path) } else { vec![path.display().to_string()] }).collect()
}

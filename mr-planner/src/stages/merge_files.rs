//! `hive.merge.*`: a last job that rewrites an insert's small files as few, before they are committed.
//!
//! Each partition is an input of its own, so that they are merged side by side and no split holds two.

use itertools::Itertools;
use mr_core::job::{Code, Exchange, FileOutput, Input, Job, Output};
use mr_core::report::WrittenFile;
use mr_core::scan::{DataFile, FileFormat, FileScan, ScanColumn};
use mr_core::settings::{
    INPUT_FORMAT, MERGE_BELOW_SIZE, MERGE_MAP_FILES, MERGE_REDUCE_FILES, MERGED_FILE_SIZE, MIN_SPLIT_SIZE,
};
use mr_core::task::Target;
use mr_core::text::delimited::property::{IS_EXPORT, ROW_SEPARATOR, is_on};
use mr_core::{DataType, Field, Result, wire};
use mr_relational::{CODE_NAME, End, MapSide, Pipeline, QueryJob};

use crate::logical::Destination;

/// Takes the files worth merging out of `files`, which `writer` wrote to `output`, and returns the job to merge them.
pub fn merge_small_files(
    writer: &Job,
    output: usize,
    destination: &Destination,
    files: &mut Vec<WrittenFile>,
) -> Result<Option<Job>> {
    let mut settings = writer.settings.clone();
    let Output::Files(output) = &writer.outputs[output] else { return Ok(None) };
    let is_bucketed = matches!(destination, Destination::Table { table, .. } if table.bucketing.is_some());
    // Reading such files back would drop lines.
    let skips_lines = output.format.properties.keys().any(|property| property.starts_with("skip."));
    let is_on = settings.get(if writer.is_map_only() { &MERGE_MAP_FILES } else { &MERGE_REDUCE_FILES });
    if !is_on || is_bucketed || skips_lines {
        return Ok(None);
    }

    let mut small = vec![];
    for partition in
        std::mem::take(files).into_iter().into_group_map_by(|file| file.partition_values.clone()).into_values()
    {
        let average = partition.iter().map(|file| file.bytes).sum::<u64>() / partition.len() as u64;
        if partition.len() > 1 && average < settings.get(&MERGE_BELOW_SIZE).0 {
            small.push(partition);
        } else {
            files.extend(partition);
        }
    }
    if small.is_empty() {
        return Ok(None);
    }

    let output = &as_copied(output);
    let stored = (0..output.columns.len()).map(ScanColumn::Stored);
    let data_file = |WrittenFile { path, bytes, partition_values, .. }| DataFile {
        path,
        bytes,
        version: 0,
        partition_values: partition_values.into(),
        bucket: None,
    };
    let scan = |partition: Vec<WrittenFile>| FileScan {
        name: "the files to merge".into(),
        format: output.format.clone(),
        stored_columns: output.columns.clone(),
        aliases: Default::default(),
        partition_columns: output.partition_columns.clone(),
        projection: stored.clone().chain((0..output.partition_columns.len()).map(ScanColumn::Partition)).collect(),
        files: partition.into_iter().map(data_file).collect(),
    };
    let copy = |_| {
        let pipeline = Pipeline { steps: vec![], end: End::Emit(Target::Output(0)) };
        MapSide { scan_terms: vec![], scan_keys: vec![], pipeline }
    };
    let code = QueryJob { map_sides: small.iter().map(copy).collect(), ..QueryJob::default() };
    settings.reset(INPUT_FORMAT.declaration.name);
    settings.set(MIN_SPLIT_SIZE.declaration.name, &settings.get(&MERGED_FILE_SIZE).0.to_string())?;
    Ok(Some(Job {
        id: writer.id,
        name: "merge small files".into(),
        is_local_task: true,
        code: Code { name: CODE_NAME.into(), parameters: wire::encode(&code)? },
        inputs: small.into_iter().map(scan).map(Input::Files).collect(),
        side_inputs: vec![],
        exchange: Exchange::None,
        outputs: vec![Output::Files(FileOutput { folder: format!("{}/merged", output.folder), ..output.clone() })],
        enough_map_rows: None,
        settings,
    }))
}

/// An export's text need not read back as its rows, so it is copied as it is.
fn as_copied(output: &FileOutput) -> FileOutput {
    if !is_on(&output.format, IS_EXPORT) || ["orc", "parquet"].contains(&output.format.name.as_str()) {
        return output.clone();
    }
    let mut format = FileFormat { name: "verbatim".into(), ..output.format.clone() };
    format.properties.remove(ROW_SEPARATOR);
    FileOutput { format, columns: vec![Field::new("line", DataType::Binary)], ..output.clone() }
}

/// Numbers each partition's merged files from 0, as a file is named after its task.
pub fn number_merged_files(files: &mut [WrittenFile]) {
    for partition in files.chunk_by_mut(|a, b| a.partition_values == b.partition_values) {
        partition.iter_mut().zip(0..).for_each(|(file, number)| file.task = number);
    }
}

//! A job with its inputs, typed so that a chain of jobs is checked when it is compiled.

use std::any::type_name;
use std::marker::PhantomData;

use serde::Serialize;

use super::types::describe;
use super::{Map, Partition, Record, Reduce, Registration, SideFile, fields, map_only, map_reduce};
use crate::job::{Channel, Code, Exchange, Input, Job, Output, Partitioning, Shuffle};
use crate::key::SortKey;
use crate::{Result, Settings, wire};

/// An input whose rows are records of type `R`.
#[derive(Clone)]
pub struct Source<R> {
    pub input: Input,
    record: PhantomData<R>,
}

impl<R> Source<R> {
    /// `input` must have the columns of `R`.
    pub fn new(input: Input) -> Self {
        Self { input, record: PhantomData }
    }
}

impl Source<()> {
    /// This many map tasks, each given one `()`. Their mappers make up the data.
    pub fn tasks(tasks: usize) -> Self {
        Self::new(Input::Generated { tasks })
    }
}

/// All of a job but where its records, of type `R`, are to go.
pub struct Step<R> {
    /// What progress lines and reports call it.
    pub name: String,
    pub exchange: Exchange,
    code: &'static str,
    parameters: Vec<u8>,
    inputs: Vec<Input>,
    side_files: Vec<SideFile>,
    record: PhantomData<R>,
}

impl<K: Record, V: Record> Step<(K, V)> {
    pub fn map_only<J: Map<Key = K, Value = V>>(
        job: &J,
        inputs: impl IntoIterator<Item = Source<J::Input>>,
    ) -> Result<Self> {
        Self::of(job, map_only::<J>, inputs, Exchange::None)
    }
}

impl<R: Record> Step<R> {
    pub fn map_reduce<J: Reduce<Output = R>>(
        job: &J,
        inputs: impl IntoIterator<Item = Source<J::Input>>,
    ) -> Result<Self> {
        const { assert!(J::COMBINE.is_none() || !J::SORT_VALUES, "combining would undo the order of the values") };
        let sorted = if J::SORT_VALUES { describe::<(J::Key, J::Value)>() } else { describe::<J::Key>() };
        let order = sorted.iter().enumerate().map(|(column, &(_, order))| SortKey { column, order }).collect();
        let partitioning = match J::PARTITION {
            Partition::Hash => Partitioning::Hash((0..describe::<J::Key>().len()).collect()),
            Partition::Range => {
                const {
                    let is_ranged = matches!(J::PARTITION, Partition::Range);
                    assert!(!(is_ranged && J::SORT_VALUES), "ranges of sorted values would cut keys in two");
                }
                Partitioning::Range
            }
            Partition::With(_) => Partitioning::Custom,
        };
        let exchange = Exchange::one_channel(fields::<(J::Key, J::Value)>(), partitioning, order);
        Self::of(job, map_reduce::<J>, inputs, exchange)
    }

    /// For code that implements the batch traits. Its loader gets `job` back from [`decode`].
    pub fn of<J: Serialize, I>(
        job: &J,
        code: Registration,
        inputs: impl IntoIterator<Item = Source<I>>,
        exchange: Exchange,
    ) -> Result<Self> {
        let path = type_name::<J>().split('<').next().unwrap_or_default();
        Ok(Self {
            name: path.rsplit("::").next().unwrap_or(path).into(),
            exchange,
            code: code().0,
            parameters: wire::encode(job)?,
            inputs: inputs.into_iter().map(|source| source.input).collect(),
            side_files: vec![],
            record: PhantomData,
        })
    }

    /// Fixes the number of reducers, whatever the settings say.
    pub fn reducers(mut self, count: usize) -> Self {
        if let Exchange::Shuffle(shuffle) = &mut self.exchange {
            shuffle.reducers = Some(count);
        }
        self
    }

    pub fn side_files(mut self, files: impl IntoIterator<Item = SideFile>) -> Self {
        self.side_files.extend(files);
        self
    }

    pub fn into_job(self, id: usize, output: Output, settings: &Settings) -> Result<Job> {
        Ok(Job {
            id,
            name: self.name,
            is_local_task: false,
            code: Code { name: self.code.into(), parameters: wire::encode(&(self.parameters, self.side_files))? },
            inputs: self.inputs,
            side_inputs: vec![],
            exchange: self.exchange,
            outputs: vec![output],
            enough_map_rows: None,
            settings: settings.clone(),
        })
    }
}

/// The job and the side files that [`Step::of`] was given.
pub fn decode<J: serde::de::DeserializeOwned>(parameters: &[u8]) -> Result<(J, Vec<SideFile>)> {
    let (job, side_files): (Vec<u8>, _) = wire::decode(parameters)?;
    Ok((wire::decode(&job)?, side_files))
}

impl Exchange {
    /// A shuffle of one stream of rows, to as many reducers as the settings and the input call for.
    pub fn one_channel(columns: Vec<crate::Field>, partitioning: Partitioning, order: Vec<SortKey>) -> Self {
        let channel = Channel { name: "records".into(), columns, partitioning, order, share_keys_from: None };
        Self::Shuffle(Shuffle { channels: vec![channel], reducers: None })
    }
}

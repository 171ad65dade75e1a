//! The batch traits, implemented for every job that takes records.

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

use super::context::Rows;
use super::groups::for_each_group;
use super::{Combine, Context, Map, Partition, Record, Reduce, Ref, SideFile, TaskInfo};
use crate::task::{Batches, Collector, Combiner, Flow, JobCode, LoadCode, Mapper, Partitioner, Reducer, Target, Task};
use crate::{Batch, Error, Result, wire};

/// Gives a name for [`crate::job::Code`], and what it stands for.
pub type Registration = fn() -> (&'static str, LoadCode);

/// The [`Registration`] of a job for [`super::Step::map_only`].
pub fn map_only<J: Map>() -> (&'static str, LoadCode) {
    (type_name::<MapOnly<J>>(), |parameters, _, _| Ok(Box::new(MapOnly::<J>(Parameters::decode(parameters)?))))
}

/// The [`Registration`] of a job for [`super::Step::map_reduce`].
pub fn map_reduce<J: Reduce>() -> (&'static str, LoadCode) {
    (type_name::<MapReduce<J>>(), |parameters, _, _| Ok(Box::new(MapReduce::<J>(Parameters::decode(parameters)?))))
}

struct Parameters<J> {
    /// The serialised job.
    job: Vec<u8>,
    side_files: Arc<[SideFile]>,
    job_type: PhantomData<fn() -> J>,
}

impl<J: Map> Parameters<J> {
    fn decode(parameters: &[u8]) -> Result<Self> {
        let (job, side_files) = wire::decode(parameters)?;
        Ok(Self { job, side_files, job_type: PhantomData })
    }

    fn start(&self, task: &Task, input: Option<usize>, target: Target) -> Result<Box<Running<J>>> {
        let task = TaskInfo { task: task.clone(), input, side_files: self.side_files.clone() };
        let mut job: J = wire::decode(&self.job)?;
        job.setup(&task)?;
        Ok(Box::new(Running { job, task, target }))
    }
}

struct MapOnly<J>(Parameters<J>);

impl<J: Map> JobCode for MapOnly<J> {
    fn mapper(&self, input: usize, task: &Task) -> Result<Box<dyn Mapper>> {
        Ok(self.0.start(task, Some(input), Target::Output(0))?)
    }

    fn reducer(&self, _task: &Task) -> Result<Box<dyn Reducer>> {
        Err(Error::internal("a map-only job is asked for a reducer"))
    }
}

struct MapReduce<J>(Parameters<J>);

impl<J: Reduce> JobCode for MapReduce<J> {
    fn mapper(&self, input: usize, task: &Task) -> Result<Box<dyn Mapper>> {
        Ok(self.0.start(task, Some(input), Target::Channel(0))?)
    }

    fn reducer(&self, task: &Task) -> Result<Box<dyn Reducer>> {
        Ok(self.0.start(task, None, Target::Output(0))?)
    }

    fn combiner(&self, _channel: usize, _task: &Task) -> Result<Option<Box<dyn Combiner>>> {
        Ok(J::COMBINE.map(|combine| Box::new(Combining::<J>(combine)) as _))
    }

    fn partitioner(&self, _channel: usize, _task: &Task) -> Result<Option<Box<dyn Partitioner>>> {
        let Partition::With(choose) = J::PARTITION else { return Ok(None) };
        Ok(Some(Box::new(Choosing::<J::Key>(choose))))
    }
}

/// One task's copy of a job.
struct Running<J> {
    job: J,
    task: TaskInfo,
    target: Target,
}

impl<J: Map> Mapper for Running<J> {
    fn map(&mut self, batch: Batch, out: &mut dyn Collector) -> Result<Flow> {
        let records = J::Input::reader(&mut batch.columns().iter());
        Context::scope(&self.task, self.target, out, |out| {
            (0..batch.rows()).try_for_each(|row| self.job.map(J::Input::read(&records, row)?, out))
        })?;
        Ok(Flow::More)
    }

    fn finish(&mut self, out: &mut dyn Collector) -> Result<()> {
        Context::scope(&self.task, self.target, out, |out| self.job.finish_map(out))
    }
}

impl<J: Reduce> Reducer for Running<J> {
    fn reduce(&mut self, mut channels: Vec<Batches<'_>>, out: &mut dyn Collector) -> Result<()> {
        Context::scope(&self.task, self.target, out, |out| {
            for_each_group::<J::Key, J::Value>(channels.remove(0), |key, values| self.job.reduce(key, values, out))?;
            self.job.finish_reduce(out)
        })
    }
}

struct Combining<J: Map>(Combine<J::Value>);

impl<J: Map> Combiner for Combining<J> {
    fn combine(&mut self, sorted: Batch) -> Result<Batch> {
        let mut rows = Rows::<(J::Key, J::Value)>::new();
        let batches = Box::new((!sorted.is_empty()).then_some(Ok(sorted)).into_iter());
        for_each_group::<J::Key, J::Value>(batches, |key, values| {
            if let Some(value) = values.reduce(self.0) {
                rows.push_pair(key, value.borrowed());
            }
            Ok(())
        })?;
        Ok(rows.take())
    }
}

struct Choosing<K: Record>(fn(Ref<K>, usize) -> usize);

impl<K: Record> Partitioner for Choosing<K> {
    fn partition(&mut self, batch: &Batch, reducers: usize) -> Result<Vec<u32>> {
        let keys = K::reader(&mut batch.columns().iter());
        let reducer = |row| Ok(u32::try_from(self.0(K::read(&keys, row)?, reducers)).unwrap_or(u32::MAX));
        (0..batch.rows()).map(reducer).collect()
    }
}

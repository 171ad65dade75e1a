//! The vocabulary of jobs: types, batches, mappers, reducers, settings.

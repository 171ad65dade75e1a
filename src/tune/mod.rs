//! `skep tune`: one query under each technique that applies, timed and checked against the current settings.
//!
//! The current settings run first, then each technique alone, then the advice that the first run earned. Last, the
//! techniques that helped are added to the fastest one by one, and each stays if it helps again.
//!
//! # Promises
//!
//! - Nothing is written but scratch files: an INSERT's rows go to a digest instead of its table.
//! - Every run has the same clock, so `current_timestamp` agrees.

mod agreement;
mod digest;
mod technique;

use itertools::Itertools;
use mr_core::{ErrorKind, Result, wire};
use mr_planner::chain::Chain;
use mr_planner::explain::counted;
use mr_planner::logical::{Destination, Statement};
use mr_planner::rounds::Mode;
use serde::Serialize;

pub use self::agreement::Agreement;
use self::agreement::Variation;
use self::digest::Digest;
use self::technique::TECHNIQUES;
use crate::advice::{self, Assignment, Kind};
use crate::execute::{self, Context, Executed};

pub const CURRENT: &str = "current";

/// A candidate's time is the best of up to this many runs…
const MOST_RUNS: usize = 3;

/// …which stop once they have taken this long, as noise then matters little.
const ENOUGH_SECONDS: f64 = 2.0;

/// A smaller gain is taken for noise when techniques are combined.
const LEAST_GAIN: f64 = 1.03;

pub struct Tuning {
    /// The fastest first, and any that failed last.
    pub candidates: Vec<Candidate>,
    /// The run under the current settings.
    pub current: Executed,
}

#[derive(Clone, Serialize)]
pub struct Candidate {
    pub name: String,
    /// How it differs from the current settings.
    pub settings: Vec<Assignment>,
    /// `None` if it failed.
    pub seconds: Option<f64>,
    /// Of its jobs one after another, each with a core for every task. `None` if it failed.
    pub critical_path_seconds: Option<f64>,
    pub jobs: usize,
    pub rows: u64,
    pub agreement: Agreement,
    /// Why the rows may vary, or the error.
    pub note: String,
    #[serde(skip)]
    pub executed: Option<Executed>,
}

pub fn run(context: &Context, mut statement: Statement) -> Result<Tuning> {
    for sink in &mut statement.sinks {
        sink.destination = Destination::Rows { names: vec![], headers: vec![] };
    }
    // This run also fills the page cache, so it is not timed.
    let (current, expected) = run_once(context, &statement)?;
    let mut tuner = Tuner { context, statement: &statement, expected, plans: vec![], candidates: vec![] };
    tuner.is_new_plan(&[])?;
    tuner.time(CURRENT, vec![])?;

    for technique in TECHNIQUES {
        let settings = technique.changes(context.settings)?;
        if !settings.is_empty() && (tuner.is_new_plan(&settings)? || (technique.acts_at_run_time)(&current.chain)) {
            tuner.time(technique.name, settings)?;
        }
    }
    // The user's limit on memory is not ours to lift.
    for advice in advice::on(&current).into_iter().filter(|advice| advice.kind != Kind::Spill) {
        tuner.time("advice", advice.settings)?;
    }
    tuner.combine()?;

    let mut candidates = tuner.candidates;
    candidates.sort_by(|a, b| a.seconds.unwrap_or(f64::INFINITY).total_cmp(&b.seconds.unwrap_or(f64::INFINITY)));
    Ok(Tuning { candidates, current })
}

/// With a digest for each sink.
fn run_once(context: &Context, statement: &Statement) -> Result<(Executed, Vec<Digest>)> {
    let mut digests = vec![Digest::default(); statement.sinks.len()];
    let executed = execute::rehearse(context, statement.clone(), Mode::Run, &mut |sink, rows| {
        digests[sink].add(rows);
        Ok(())
    })?;
    Ok((executed, digests))
}

struct Tuner<'a> {
    context: &'a Context<'a>,
    statement: &'a Statement,
    expected: Vec<Digest>,
    /// The fingerprints of the plans so far.
    plans: Vec<Vec<u8>>,
    candidates: Vec<Candidate>,
}

impl Tuner<'_> {
    fn under<T>(&self, changes: &[Assignment], work: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        let mut settings = self.context.settings.clone();
        changes.iter().try_for_each(|change| settings.set(&change.name, &change.value))?;
        work(&Context { settings: &settings, ..self.context.clone() })
    }

    fn is_new_plan(&mut self, changes: &[Assignment]) -> Result<bool> {
        let plan = fingerprint(&self.under(changes, |context| execute::plan(context, self.statement.clone()))?)?;
        let is_new = !self.plans.contains(&plan);
        self.plans.push(plan);
        Ok(is_new)
    }

    /// Adds a candidate, unless one has these settings. Returns its time if its rows can be trusted.
    fn time(&mut self, name: &str, settings: Vec<Assignment>) -> Result<Option<f64>> {
        let is_same =
            |other: &[Assignment]| other.len() == settings.len() && other.iter().all(|a| settings.contains(a));
        if self.candidates.iter().any(|candidate| is_same(&candidate.settings)) {
            return Ok(None);
        }
        let candidate = match self.under(&settings, |context| self.best_run(context)) {
            Ok((executed, digests)) => {
                let (agreement, note) = Agreement::of(&self.expected, &digests, Variation::of(self.statement));
                Candidate {
                    name: name.into(),
                    settings,
                    seconds: Some(executed.seconds),
                    critical_path_seconds: Some(executed.reports.iter().map(|job| job.critical_path_seconds).sum()),
                    jobs: executed.chain.map_reduce_jobs().count(),
                    rows: digests.iter().map(|digest| digest.rows).sum(),
                    agreement,
                    note,
                    executed: Some(executed),
                }
            }
            Err(error) if error.kind() == ErrorKind::Cancelled || name == CURRENT => return Err(error),
            Err(error) => {
                let (name, agreement, note) = (name.into(), Agreement::Failed, error.message().into());
                Candidate {
                    name,
                    settings,
                    seconds: None,
                    critical_path_seconds: None,
                    jobs: 0,
                    rows: 0,
                    agreement,
                    note,
                    executed: None,
                }
            }
        };
        let seconds = candidate.trusted_seconds();
        self.candidates.push(candidate);
        Ok(seconds)
    }

    fn best_run(&self, context: &Context) -> Result<(Executed, Vec<Digest>)> {
        let mut best = run_once(context, self.statement)?;
        let (mut runs, mut spent) = (1, best.0.seconds);
        while runs < MOST_RUNS && spent < ENOUGH_SECONDS {
            let next = run_once(context, self.statement)?;
            (runs, spent) = (runs + 1, spent + next.0.seconds);
            if next.0.seconds < best.0.seconds {
                best = next;
            }
        }
        Ok(best)
    }

    fn combine(&mut self) -> Result<()> {
        let current = self.candidates[0].seconds.unwrap_or(0.0);
        let helpful = self.candidates.iter().filter_map(|candidate| {
            let seconds = candidate.trusted_seconds().filter(|seconds| seconds * LEAST_GAIN < current)?;
            Some((seconds, candidate.name.clone(), candidate.settings.clone()))
        });
        let mut helpful = helpful.sorted_by(|a, b| a.0.total_cmp(&b.0));
        let Some((mut best_seconds, mut best_name, mut best)) = helpful.next() else { return Ok(()) };
        for (_, name, settings) in helpful {
            let both = best.iter().cloned().chain(settings).unique_by(|change| change.name.clone()).collect_vec();
            let name = format!("{best_name} + {name}");
            if self.is_new_plan(&both)?
                && let Some(seconds) = self.time(&name, both.clone())?
                && seconds * LEAST_GAIN < best_seconds
            {
                (best_seconds, best_name, best) = (seconds, name, both);
            }
        }
        Ok(())
    }
}

/// Equal for two chains that do the same work, whatever settings led to them.
fn fingerprint(chain: &Chain) -> Result<Vec<u8>> {
    wire::encode(&chain.jobs.iter().map(|planned| (&planned.job.code, &planned.job.exchange)).collect_vec())
}

impl Candidate {
    fn trusted_seconds(&self) -> Option<f64> {
        self.seconds.filter(|_| self.agreement != Agreement::Different)
    }

    /// How many times faster than the current settings, which are among `all`.
    pub fn gain(&self, all: &[Candidate]) -> Option<f64> {
        Some(all.iter().find(|candidate| candidate.name == CURRENT)?.seconds? / self.seconds?)
    }

    /// As in `12 rows, the same`.
    pub fn verdict(&self) -> String {
        let (rows, note) = (counted(self.rows as usize, "row"), &self.note);
        match self.agreement {
            Agreement::Same if self.name == CURRENT => rows,
            Agreement::Same => format!("{rows}, the same"),
            Agreement::SameCount => format!("{rows}, as many ({note})"),
            Agreement::Varies => format!("{rows}, not compared ({note})"),
            Agreement::Different => format!("{rows}, DIFFERENT"),
            Agreement::Failed => format!("failed: {note}"),
        }
    }
}

impl Tuning {
    /// One line for each candidate, so that its `set` commands can be copied or searched for.
    pub fn table(&self) -> Vec<String> {
        let row = |candidate: &Candidate| {
            [
                candidate.seconds.map_or("-".into(), |seconds| format!("{seconds:.3} s")),
                candidate.gain(&self.candidates).map_or("-".into(), |gain| format!("{gain:.2}x")),
                candidate.critical_path_seconds.map_or("-".into(), |seconds| format!("{seconds:.3} s")),
                candidate.jobs.to_string(),
                candidate.name.clone(),
                candidate.verdict(),
                candidate.settings.iter().join(" "),
            ]
        };
        let heading = ["Time", "Gain", "Critical path", "Jobs", "Candidate", "Result", "Settings"].map(String::from);
        let rows = [heading].into_iter().chain(self.candidates.iter().map(row)).collect_vec();
        let [a, b, c, d, e, f] = [0, 1, 2, 3, 4, 5].map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
        let line = |[time, gain, path, jobs, name, verdict, settings]: &[String; 7]| {
            format!("{time:>a$}  {gain:>b$}  {path:>c$}  {jobs:>d$}  {name:e$}  {verdict:f$}  {settings}")
                .trim_end()
                .into()
        };
        rows.iter().map(line).collect()
    }
}

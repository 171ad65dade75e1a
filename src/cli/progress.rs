//! Shows how far long jobs have got: as bars on a terminal, and otherwise as ever rarer lines.

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use mr_core::progress::{PhaseProgress, Progress};

use super::console::tell;

const TICK: Duration = Duration::from_millis(100);

/// Anything shorter is over before it could be read.
const FIRST_BAR: Duration = Duration::from_millis(400);

/// The pause between lines doubles from the first of these to the second, to keep a log short.
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Shows nothing until [`Self::watch`], and stops when dropped.
#[derive(Default)]
pub struct Meter {
    bars: Arc<Mutex<Vec<ProgressBar>>>,
}

impl Meter {
    pub fn watch(&self, progress: Progress) {
        let bars = Arc::downgrade(&self.bars);
        let watch = move || {
            let screen = io::stderr().is_terminal().then(MultiProgress::new).filter(|screen| !screen.is_hidden());
            let (mut busy, mut next_line) = (Duration::ZERO, FIRST_LINE);
            while let Some(bars) = bars.upgrade() {
                thread::sleep(TICK);
                let mut bars = bars.lock().unwrap_or_else(PoisonError::into_inner);
                let phases = progress.running();
                (busy, next_line) =
                    if phases.is_empty() { (Duration::ZERO, FIRST_LINE) } else { (busy + TICK, next_line) };
                match &screen {
                    Some(screen) => draw(screen, &mut bars, if busy < FIRST_BAR { &[] } else { &phases }),
                    None if busy >= next_line => {
                        phases.iter().for_each(|phase| tell(&format!("{} {}", title(phase), figures(phase))));
                        next_line += busy.min(LONGEST_PAUSE);
                    }
                    None => {}
                }
            }
        };
        if let Err(cause) = thread::Builder::new().name("progress".into()).spawn(watch) {
            tracing::info!("no progress will be shown: {cause}");
        }
    }

    /// Takes the bars off the screen while `write` uses it.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        let mut bars = self.bars.lock().unwrap_or_else(PoisonError::into_inner);
        bars.drain(..).for_each(|bar| bar.finish_and_clear());
        write()
    }
}

fn draw(screen: &MultiProgress, bars: &mut Vec<ProgressBar>, phases: &[Arc<PhaseProgress>]) {
    const STEPS: u64 = 1000;
    bars.drain(phases.len().min(bars.len())..).for_each(|bar| bar.finish_and_clear());
    bars.resize_with(phases.len(), || {
        let style = ProgressStyle::with_template("{prefix} {bar:20} {wide_msg}").expect("the template is valid");
        screen.add(ProgressBar::new(STEPS).with_style(style))
    });
    for (bar, phase) in bars.iter().zip(phases) {
        bar.set_position((phase.share_done() * STEPS as f64) as u64);
        bar.set_prefix(title(phase));
        bar.set_message(figures(phase));
    }
}

fn title(phase: &PhaseProgress) -> String {
    format!("Job {} ({}) {}", phase.job, phase.job_name, if phase.is_reduce { "reduce" } else { "map" })
}

/// As in `40%, 1,200,000 rows/s, 3 s left`.
fn figures(phase: &PhaseProgress) -> String {
    let (share, seconds) = (phase.share_done(), phase.started.elapsed().as_secs_f64());
    // A phase that has read all its input may still have much to do.
    let percent = (share * 100.0).floor().min(99.0);
    let speed = HumanCount((phase.rows.load(Relaxed) as f64 / seconds) as u64);
    let left = (share > 0.0 && share < 1.0).then(|| format!(", {} s left", (seconds / share - seconds).ceil()));
    format!("{:.0}%, {speed} rows/s{}", percent, left.unwrap_or_default())
}

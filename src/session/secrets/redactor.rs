//! Masking what is said about one statement.
//!
//! A secret that the statement uses seldom comes back as it went in. It may be escaped, cut short, in another letter
//! case, or the result of a function that the planner has folded. So its parts are masked too, and so is any quoted
//! constant that the statement does not show anyway.

use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;
use mr_core::Error;
use mr_core::report::JobReport;
use mr_core::settings::{MASK, Secrets, mask_places, places_of};
use mr_planner::chain::Chain;

use super::spelt_out;
use crate::execute::Executed;
use crate::session::tokens::tokens;

/// This many bytes in a row of a secret are masked wherever they stand.
const FRAGMENT_BYTES: usize = 6;

/// A shorter secret, or word of one, cannot be told from the text around it, and is masked only in quotes.
const SHORTEST_WORD: usize = 3;

/// The default one knows only the passwords of URLs.
#[derive(Clone, Default)]
pub struct Redactor {
    known: Secrets,
    /// The secrets that the statement holds once its variables and macros are replaced.
    pub(super) used: Vec<String>,
    /// Those that nothing labels, as they came from variables or go to a script. This and the next three are in lower
    /// case.
    unlabelled: Vec<String>,
    fragments: HashSet<Vec<u8>>,
    secret_words: HashSet<String>,
    /// The words of the rest of the statement.
    public_words: HashSet<String>,
    /// Whether a secret is in an expression, from which other constants may be computed.
    is_in_expression: bool,
}

impl Redactor {
    /// `substituted` are the secrets that variables and macros brought to the statement, and `exported` those that its
    /// scripts find in their environment.
    pub(super) fn new(known: Secrets, expanded: &str, substituted: Vec<String>, exported: Vec<String>) -> Self {
        let mut places = spelt_out::places(&known, expanded);
        let spelt = places.iter().map(|place| expanded[place.clone()].to_owned());
        let used = spelt.chain(substituted.clone()).filter(|secret| !secret.is_empty()).unique().collect_vec();
        if used.is_empty() && exported.is_empty() {
            return Self { known, ..Self::default() };
        }
        places.extend(substituted.iter().flat_map(|secret| places_of(secret, expanded)));
        let scripts = tokens(expanded).filter(|token| token.is_script()).map(|script| script.span).collect_vec();
        let is_in_script = |place: &Range<usize>| scripts.iter().any(|script| script.contains(&place.start));
        // A macro's secret has no place here.
        let is_in_expression = spelt_out::is_sql(expanded)
            && (!places.iter().all(is_in_script) || substituted.iter().any(|secret| !expanded.contains(secret)));

        let public = mask_places(expanded, places).to_lowercase();
        let forms = used.iter().chain(&exported).flat_map(|secret| forms(secret)).unique().collect_vec();
        let fragments = forms.iter().flat_map(|form| form.as_bytes().windows(FRAGMENT_BYTES));
        let mut fragments: HashSet<_> = fragments.map(Vec::from).collect();
        for shown in public.as_bytes().windows(FRAGMENT_BYTES) {
            fragments.remove(shown);
        }
        Self {
            known,
            used,
            unlabelled: substituted.iter().chain(&exported).map(|secret| secret.to_ascii_lowercase()).collect(),
            fragments,
            secret_words: forms.iter().flat_map(|form| words(form).map(|word| form[word].into())).collect(),
            public_words: words(&public).map(|word| public[word].into()).collect(),
            is_in_expression,
        }
    }

    /// Where the statement as it was written has secrets. A `${name}` is none.
    pub(in crate::session) fn places_in_statement(&self, written: &str) -> Vec<Range<usize>> {
        spelt_out::places(&self.known, written)
    }

    pub fn statement(&self, written: &str) -> String {
        mask_places(written, self.places_in_statement(written))
    }

    /// What skep or a script says, without secrets.
    pub fn text(&self, text: &str) -> String {
        let mut places = self.places(text);
        if self.is_in_expression {
            let is_public = |quoted: &str| words(quoted).all(|word| self.is_public(&quoted[word]));
            places.extend(quotations(text).into_iter().filter(|quoted| !is_public(&text[quoted.clone()])));
        }
        mask_places(text, places)
    }

    pub fn error(&self, error: &Error) -> Error {
        let masked = Error::new(error.kind(), self.text(error.message()));
        let masked = error.span().into_iter().fold(masked, Error::at);
        // Its quotations are examples.
        error.help().map(|help| mask_places(help, self.places(help))).into_iter().fold(masked, Error::with_help)
    }

    pub fn job(&self, report: &JobReport) -> JobReport {
        let mut report = report.clone();
        report.name = self.known.mask(&report.name);
        report.counters = report.counters.into_iter().map(|(name, total)| (self.known.mask(&name), total)).collect();
        for warning in &mut report.warnings {
            self.mask_all([&mut warning.cause, &mut warning.message, &mut warning.fix]);
        }
        for key in report.channels.iter_mut().flat_map(|channel| &mut channel.hot_keys) {
            key.key = match key.key.split_once('=') {
                Some((column, _)) if self.is_in_expression => format!("{}={MASK}", self.text(column)),
                _ => self.text(&key.key),
            };
        }
        report
    }

    pub(in crate::session) fn mask_chain(&self, chain: &mut Chain) {
        self.mask_all(&mut chain.warnings);
        for section in chain.jobs.iter_mut().flat_map(|planned| &mut planned.sections) {
            self.mask_all(section.lines.iter_mut().chain([&mut section.title]));
        }
    }

    pub(in crate::session) fn mask_executed(&self, executed: &mut Executed) {
        self.mask_chain(&mut executed.chain);
        self.mask_all(&mut executed.warnings);
        executed.reports.iter_mut().chain(&mut executed.merges).for_each(|report| *report = self.job(report));
    }

    pub(in crate::session) fn mask_all<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| *text = self.text(text));
    }

    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = [self.known.in_urls(text), self.known.known_in(text)].concat();
        if self.used.is_empty() && self.unlabelled.is_empty() {
            return places;
        }
        let lower = text.to_ascii_lowercase();
        let whole = self.unlabelled.iter().filter(|secret| secret.len() > SHORTEST_WORD);
        places.extend(whole.flat_map(|secret| places_of(secret, &lower)));
        let fragments = lower.as_bytes().windows(FRAGMENT_BYTES).positions(|bytes| self.fragments.contains(bytes));
        places.extend(fragments.map(|at| text.floor_char_boundary(at)..text.ceil_char_boundary(at + FRAGMENT_BYTES)));
        let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
        let computes_numbers = self.is_in_expression && self.used.iter().any(|secret| is_number(secret));
        let is_secret = |word: &str| self.secret_words.contains(word) || (computes_numbers && is_number(word));
        places.extend(words(&lower).filter(|word| {
            word.len() >= SHORTEST_WORD && is_secret(&lower[word.clone()]) && !self.is_public(&text[word.clone()])
        }));
        places
    }

    fn is_public(&self, word: &str) -> bool {
        self.public_words.contains(&word.to_lowercase())
    }
}

/// What may become of a secret in a name or in a string, where a backslash is dropped and may take a letter with it.
fn forms(secret: &str) -> [String; 5] {
    let mut parts = secret.split('\\');
    let first = parts.next().unwrap_or_default();
    let without_escapes = [first].into_iter().chain(parts.map(|part| part.get(1..).unwrap_or(part))).join(" ");
    [secret.into(), secret.to_lowercase(), secret.to_uppercase(), secret.replace('\\', ""), without_escapes]
        .map(|form| form.to_ascii_lowercase())
}

/// The runs of letters and digits.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let letters = text.match_indices(char::is_alphanumeric).map(|(at, letter)| at..at + letter.len());
    letters.coalesce(|word, next| if word.end == next.start { Ok(word.start..next.end) } else { Err((word, next)) })
}

/// What stands in quotes. It may be cut short, and an apostrophe is no quote.
fn quotations(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut open, mut previous) = (vec![], None, ' ');
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        match open {
            None if "'\"".contains(letter) && !previous.is_alphanumeric() => open = Some((letter, at + 1)),
            Some(_) if letter == '\\' => drop(letters.next()),
            Some((quote, start)) if [quote, '…', '\n'].contains(&letter) => {
                found.push(start..at);
                open = None;
            }
            _ => {}
        }
        previous = letter;
    }
    found.extend(open.map(|(_, start)| start..text.len()));
    found
}

//! The words of a command, sorted into settings, flags and operands.

use mr_core::{Error, ErrorKind, Result};
use mr_syntax::DfsWord;

/// `-D name=value … -command …`
pub struct Invocation<'a> {
    pub definitions: Vec<(&'a str, &'a str)>,
    pub name: &'a str,
    pub rest: &'a [DfsWord],
}

#[derive(Clone)]
pub struct Operand {
    pub text: String,
    /// The offsets in `text` at which a variable expanded to nothing.
    pub empty_variables: Vec<usize>,
    /// Whether a bare path is on this machine, whatever the default file system is.
    pub is_local: bool,
}

pub struct Arguments<'a> {
    pub name: &'a str,
    usage: &'static str,
    /// Each with its value, which is empty if it takes none.
    flags: Vec<(&'a str, &'a str)>,
    pub operands: Vec<Operand>,
    /// Whether the last word was an empty variable, which leaves another word last.
    pub lost_last_word: bool,
}

impl Operand {
    pub fn new(text: &str, is_local: bool) -> Self {
        Self { text: text.into(), empty_variables: vec![], is_local }
    }
}

impl<'a> Invocation<'a> {
    pub fn parse(words: &'a [DfsWord]) -> Result<Self> {
        let (mut words, mut definitions) = (words.iter(), vec![]);
        loop {
            let missing =
                || Error::new(ErrorKind::Syntax, "dfs needs a command").with_help("`dfs -help` lists the commands");
            let name = &words.find(|word| !word.text.is_empty()).ok_or_else(missing)?.text;
            let definition = match name.strip_prefix("-D") {
                None => return Ok(Self { definitions, name, rest: words.as_slice() }),
                Some("") => words.next().map_or("", |word| &word.text),
                Some(attached) => attached,
            };
            definitions.push(definition.split_once('=').ok_or_else(|| Error::invalid("-D takes name=value"))?);
        }
    }
}

impl<'a> Arguments<'a> {
    /// The flags are those that `usage` has as `[-f]` or `[-t VALUE]`, and `LOCAL` marks the operands that are.
    pub fn parse(name: &'a str, usage: &'static str, words: &'a [DfsWord]) -> Result<Self> {
        let lost_last_word = words.last().is_some_and(|word| word.text.is_empty());
        let mut arguments = Self { name, usage, flags: vec![], operands: vec![], lost_last_word };
        let mut words = words.iter().filter(|word| !word.text.is_empty());
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if usage.contains(&format!("[{text}]")) && text.starts_with('-') {
                arguments.flags.push((text, ""));
            } else if usage.contains(&format!("[{text} ")) {
                let value = words.next().ok_or_else(|| arguments.misuse(&format!("needs a value after {text}")))?;
                arguments.flags.push((text, &value.text));
            } else if text.starts_with('-') && !(name == "-chmod" && arguments.operands.is_empty()) {
                return Err(arguments.misuse(&format!("does not take `{text}`")));
            } else {
                arguments
                    .operands
                    .push(Operand { empty_variables: word.empty_variables.clone(), ..Operand::new(text, false) });
            }
        }
        // A lone operand is a source.
        let sources = arguments.operands.len().saturating_sub(1).max(1);
        for (at, operand) in arguments.operands.iter_mut().enumerate() {
            operand.is_local = if at < sources { usage.contains("LOCAL…") } else { usage.ends_with("LOCAL") };
        }
        Ok(arguments)
    }

    pub fn misuse(&self, complaint: &str) -> Error {
        Error::new(ErrorKind::Syntax, format!("`dfs {}` {complaint}", self.name))
            .with_help(format!("write dfs {} {}", self.name, self.usage))
    }

    /// The target of a copy that names none.
    pub fn default_target(&self) -> Operand {
        Operand::new(".", self.usage.ends_with("LOCAL"))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.values(flag).next().is_some()
    }

    pub fn values(&self, flag: &str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |(name, _)| *name == flag).map(|(_, value)| *value)
    }

    /// The operands, of which there must be at least `count`.
    pub fn at_least(&self, count: usize) -> Result<&[Operand]> {
        if self.operands.len() < count { Err(self.misuse("lacks a path")) } else { Ok(&self.operands) }
    }

    /// The sources, and the target that comes after them.
    pub fn sources_and_target(&self) -> Result<(&[Operand], &Operand)> {
        match &self.operands[..] {
            _ if self.lost_last_word => Err(self.misuse("has an empty variable for its target")),
            [sources @ .., target] if !sources.is_empty() => Ok((sources, target)),
            _ => Err(self.misuse("needs a source and a target")),
        }
    }
}

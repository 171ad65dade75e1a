//! The words of a `dfs` command, which remember their empty variables: `/data/${day}` must not pass for `/data/`.

use super::command::{first_word, words};
use super::variables::Expanded;

/// Stands for an empty variable while the text is cut into words. No path holds one.
const MARK: char = '\0';

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DfsWord {
    /// Empty if the word was only such variables.
    pub text: String,
    /// The offsets in `text` at which a variable expanded to nothing.
    pub empty_variables: Vec<usize>,
}

impl From<&str> for DfsWord {
    fn from(text: &str) -> Self {
        Self { text: text.into(), empty_variables: vec![] }
    }
}

/// The words of `command` after `dfs`.
pub(super) fn dfs_words(command: &Expanded) -> Vec<DfsWord> {
    if command.text.contains(MARK) {
        return words(first_word(&command.text).1).iter().map(|word| word.as_str().into()).collect();
    }
    let mut marked = command.text.clone();
    command.empty_values().into_iter().rev().for_each(|at| marked.insert(at, MARK));
    let unmark = |marked: &String| {
        let offsets = marked.match_indices(MARK).enumerate().map(|(earlier, (at, _))| at - earlier);
        DfsWord { text: marked.replace(MARK, ""), empty_variables: offsets.collect() }
    };
    words(first_word(marked.trim_start_matches(MARK)).1).iter().map(unmark).collect()
}

#[cfg(test)]
mod tests {
    use super::super::substitute;
    use super::*;

    #[test]
    fn a_word_knows_where_its_empty_variables_stood() {
        let values = [("none", ""), ("day", "mon"), ("folder", "/data/${none}")];
        let lookup = |name: &str| values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string());
        let words =
            dfs_words(&substitute("dfs ${day}/${none}/${folder} 'a ${none}' ${da${none}y} ${none} ", &lookup).unwrap());
        let words = Vec::from_iter(words.iter().map(|word| (word.text.as_str(), &word.empty_variables[..])));
        assert_eq!(words, [("mon///data/", &[4, 11][..]), ("a ", &[2]), ("mon", &[]), ("", &[0])]);
    }
}

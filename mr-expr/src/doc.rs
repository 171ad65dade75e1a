//! What the manual says about a function.

/// Written beside the function's code. `DESCRIBE FUNCTION` and `docs/functions.md` are made from it.
#[derive(Clone, Copy, Debug)]
pub struct FunctionDoc {
    /// In lower case. The first is the one that plans use, and the rest are aliases.
    pub names: &'static [&'static str],
    /// As in `substr(text, start[, length])`.
    pub signature: &'static str,
    pub description: &'static str,
    /// Pairs of HiveQL and what the CLI prints for it. A test runs them all.
    pub examples: &'static [(&'static str, &'static str)],
}

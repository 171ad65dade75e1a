//! HiveQL text to syntax tree.

pub mod ast;
mod error;

pub use error::{Result, Span, SyntaxError};

/// How deeply parentheses, calls, subqueries and types may nest.
pub const MAX_NESTING: usize = 200;

/// The greatest height of a tree, counting each link of a chain such as `a + b + c` as one level.
pub const MAX_TREE_HEIGHT: usize = 1024;

fn pending<T>(text: &str) -> Result<T> {
    Err(SyntaxError::new("the parser is not written yet", Span::new(0, text.len())).with_help("pull again"))
}

/// Parses one statement, which may end with `;`.
pub fn parse_statement(text: &str) -> Result<ast::Statement> {
    pending(text)
}

/// Parses a lone query, such as a view's text.
pub fn parse_query(text: &str) -> Result<ast::Query> {
    pending(text)
}

/// Parses a lone expression.
pub fn parse_expr(text: &str) -> Result<ast::Expr> {
    pending(text)
}

/// Parses a lone type, such as `map<string,int>`.
pub fn parse_type(text: &str) -> Result<ast::TypeName> {
    pending(text)
}

//! HiveQL text to syntax tree. Nothing here knows a catalog, a setting or a file.
//!
//! A script takes three steps:
//!
//! 1. [`split_script`] cuts it at its semicolons.
//! 2. [`parse_command`] expands each piece's `${variables}` and sets aside the commands that are not SQL.
//! 3. [`parse_statement`] turns SQL into an [`ast::Statement`].
//!
//! ```
//! use mr_syntax::{Command, ast::Statement, parse_command, parse_statement, split_script};
//!
//! let pieces = split_script("set hive.map.aggr=true; select count(*) from ${table};");
//! let variables = |name: &str| (name == "table").then(|| "clicks".to_owned());
//! let Command::Sql(sql) = parse_command(pieces[1].text, &variables)? else { unreachable!() };
//! assert_eq!(sql.text, "select count(*) from clicks");
//! assert!(matches!(parse_statement(&sql.text)?, Statement::Query(_)));
//! # Ok::<(), mr_syntax::SyntaxError>(())
//! ```
//!
//! # Promises
//!
//! - Whatever Hive 3.1's grammar accepts is parsed with Hive's meaning or refused by name. Some of what it
//!   rejects is accepted, such as `date` and `user` as column names.
//! - Any text gives a tree or a [`SyntaxError`], in time proportional to its length.
//! - No tree exceeds [`MAX_NESTING`] or [`MAX_TREE_HEIGHT`], so later passes may recurse. Lists, joins and
//!   chains of AND, OR or UNION ALL are flat, and may be of any length.
//! - The deepest statement parses within a main thread's 8 MiB of stack, even in an unoptimised build.

pub mod ast;
mod error;
pub mod highlight;
mod lexer;
mod literal;
mod parser;
mod script;

pub use error::{Result, Span, SyntaxError};
use parser::Parser;
pub use script::{
    Command, DfsWord, Expanded, MAX_EXPANSION, Piece, is_complete, parse_command, split_script, substitute,
    swallowed_statement,
};

/// How deeply parentheses, calls, subqueries and types may nest.
pub const MAX_NESTING: usize = 200;

/// The greatest height of a tree, counting each link of a chain such as `a + b + c` as one level. It leaves
/// room to add up the columns of a very wide table.
pub const MAX_TREE_HEIGHT: usize = 1024;

/// Parses one statement, which may end with `;`.
pub fn parse_statement(text: &str) -> Result<ast::Statement> {
    Parser::parse_all(text, Parser::statement)
}

/// Parses a lone query, such as a view's text.
pub fn parse_query(text: &str) -> Result<ast::Query> {
    Parser::parse_all(text, Parser::query).map(|query| *query)
}

/// Parses a lone expression.
pub fn parse_expr(text: &str) -> Result<ast::Expr> {
    Parser::parse_all(text, Parser::expr)
}

/// Parses a lone type, such as `map<string,int>`.
pub fn parse_type(text: &str) -> Result<ast::TypeName> {
    Parser::parse_all(text, Parser::type_name)
}

//! XPath 1.0 on XML in strings.
//!
//! As in Hive, namespaces mean nothing: a path names elements without their prefixes. Nothing outside the string is read.

use mr_core::DataType::{self, BigInt, Boolean, Double, Float, Int, SmallInt};
use mr_core::column::{self, BytesBuilder};
use mr_core::{Error, Result};
use sxd_document::dom::{ChildOfElement, Document};
use sxd_xpath::nodeset::Node;
use sxd_xpath::{Context, Factory, Value, XPath};

use crate::declare::{Args, Function, Registry, rows};
use crate::{call, cast};

const STRING: DataType = DataType::String;

/// The library recurses on both documents and paths, so these keep it within the stack.
const DEEPEST_ELEMENT: usize = 256;
const MOST_PATH_SYMBOLS: usize = 100;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["xpath"], "xpath(xml, path)", "An array of the text and attribute nodes that `path` selects.")
        .examples(&[("xpath('<a><b>1</b><b>2</b></a>', 'a/b/text()')", r#"["1","2"]"#)])
        .on_xml(DataType::array(STRING))
        .columns(|args| {
            let (mut select, mut texts, nulls) = (selector(args), BytesBuilder::with_capacity(args.rows), args.nulls());
            let offsets = rows::lists(args, nulls.as_ref(), |row| {
                let mut count = 0;
                select(row, &mut |value| {
                    let Value::Nodeset(nodes) = value else {
                        return Err(Error::data("the path does not select nodes"));
                    };
                    for node in
                        nodes.document_order().iter().filter(|node| !matches!(node, Node::Root(_) | Node::Element(_)))
                    {
                        texts.push(node.string_value().as_bytes());
                        count += 1;
                    }
                    Ok(())
                })?;
                Ok(count)
            })?;
            Ok(column::list(offsets, texts.finish(), nulls))
        });
    registry
        .add(&["xpath_string"], "xpath_string(xml, path)", "The text of the first node that `path` selects, or ''.")
        .examples(&[("xpath_string('<a xmlns=\"urn:x\"><b id=\"2\">bee</b></a>', '//b[@id = 2]')", "bee")])
        .on_xml(STRING)
        .columns(|args| {
            let mut select = selector(args);
            rows::write(args, args.nulls(), |row, out| {
                select(row, &mut |value| {
                    out.extend_from_slice(value.string().as_bytes());
                    Ok(())
                })
            })
        });
    registry
        .add(&["xpath_boolean"], "xpath_boolean(xml, path)", "Whether `path` is true or selects something.")
        .examples(&[("xpath_boolean('<a><b/></a>', 'a/c')", "false")])
        .on_xml(Boolean)
        .columns(|args| collect(args, |value| value.boolean()));
    registry
        .add(&["xpath_double", "xpath_number"], "xpath_double(xml, path)", "The value of `path` as a number, or NaN.")
        .examples(&[("xpath_double('<a><b>1</b><b>2.5</b></a>', 'sum(a/b)')", "3.5")])
        .on_xml(Double)
        .columns(|args| collect(args, |value| value.number()));
    registry
        .add(&["xpath_float"], "xpath_float(xml, path)", "`xpath_double`, cast to FLOAT.")
        .examples(&[("xpath_float('<a>1</a>', 'a div 3')", "0.33333334")])
        .narrows_to(Float);
    registry
        .add(&["xpath_long"], "xpath_long(xml, path)", "`xpath_double`, cast to BIGINT. NaN becomes 0.")
        .examples(&[("xpath_long('<a>bee</a>', 'a')", "0")])
        .narrows_to(BigInt);
    registry
        .add(&["xpath_int"], "xpath_int(xml, path)", "`xpath_double`, cast to INT.")
        .examples(&[("xpath_int('<a><b/><b/></a>', 'count(//b)')", "2")])
        .narrows_to(Int);
    registry
        .add(&["xpath_short"], "xpath_short(xml, path)", "`xpath_double`, cast to SMALLINT.")
        .examples(&[("xpath_short('<a>7.9</a>', 'a')", "7")])
        .narrows_to(SmallInt);
}

impl Function {
    fn on_xml(&mut self, result: DataType) -> &mut Self {
        self.takes(&[STRING, STRING]).returns(result).can_fail()
    }

    fn narrows_to(&mut self, to: DataType) {
        self.resolve(move |narrow| cast(call("xpath_double", narrow.args)?, &to));
    }
}

fn collect<T: rows::Returned<Value = T> + rows::Element>(
    args: &Args,
    convert: fn(Value) -> T,
) -> Result<mr_core::Column> {
    let mut select = selector(args);
    rows::collect(args, args.nulls(), |row| {
        let mut result = None;
        select(row, &mut |value| {
            result = Some(convert(value));
            Ok(())
        })
        .map(|_| result)
    })
}

/// Takes the value of a path while its document lives.
type Receiver<'a> = &'a mut dyn FnMut(Value) -> Result<()>;

/// Evaluates a row's path on its document. None if either is empty. A compiled path cannot move between threads, so it
/// lasts for one batch.
fn selector<'a>(args: &'a Args) -> impl FnMut(usize, Receiver) -> Result<Option<()>> + 'a {
    let (documents, paths) = (args.strings(0), args.strings(1));
    let mut compiled: Option<(&[u8], XPath)> = None;
    move |row, receive| {
        let (xml, source) = (documents(row), paths(row));
        if xml.is_empty() || source.is_empty() {
            return Ok(None);
        }
        let path = match &mut compiled {
            Some((known, path)) if *known == source => path,
            other => &other.insert((source, compile(&String::from_utf8_lossy(source))?)).1,
        };
        let package = sxd_document::parser::parse(&String::from_utf8_lossy(xml));
        let package = package.map_err(|error| Error::data(format!("bad XML at byte {}", error.location())))?;
        let document = package.as_document();
        normalize(&document)?;
        let value = path.evaluate(&Context::new(), document.root());
        receive(value.map_err(|error| Error::data(format!("bad path: {error}")))?).map(Some)
    }
}

fn compile(path: &str) -> Result<XPath> {
    let mut quote = None;
    let mut unquoted = path.to_owned();
    unquoted.retain(|character| {
        match quote {
            None if matches!(character, '"' | '\'') => quote = Some(character),
            Some(open) if open == character => quote = None,
            _ => {}
        }
        quote.is_none()
    });
    if unquoted.replace("::", "").contains(':') {
        return Err(Error::data("the path has a namespace prefix").with_help("leave it out"));
    }
    if unquoted.split(|character: char| !character.is_ascii_alphabetic()).count() > 4 * MOST_PATH_SYMBOLS
        || unquoted.matches(['(', '[', '-']).count() > MOST_PATH_SYMBOLS
    {
        return Err(Error::data("the path is too long"));
    }
    let compiled = Factory::new().build(path).map_err(|error| Error::data(format!("bad path: {error}")))?;
    compiled.ok_or_else(|| Error::data("the path is blank"))
}

/// Drops namespaces, and joins the pieces that the parser cuts text into at each entity.
fn normalize(document: &Document) -> Result<()> {
    let mut pending: Vec<_> = document.root().children().iter().filter_map(|top| Some((top.element()?, 1))).collect();
    while let Some((element, depth)) = pending.pop() {
        if depth > DEEPEST_ELEMENT {
            return Err(Error::data(format!("the XML is nested more than {DEEPEST_ELEMENT} deep")));
        }
        element.set_name(element.name().local_part());
        let children = element.children();
        pending.extend(children.iter().filter_map(|child| Some((child.element()?, depth + 1))));
        let runs = || children.chunk_by(|a, b| a.text().is_some() && b.text().is_some());
        if runs().count() < children.len() {
            element.clear_children();
            element.append_children(runs().map(|run| match run {
                [only] => *only,
                _ => {
                    let text: String = run.iter().filter_map(|piece| Some(piece.text()?.text())).collect();
                    ChildOfElement::Text(document.create_text(&text))
                }
            }));
        }
    }
    Ok(())
}

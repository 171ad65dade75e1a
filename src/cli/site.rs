//! A site's folder of settings. Each file is a `<configuration>`, holding a `<property>` with a `<name>` and a
//! `<value>` for each setting.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use mr_core::{Error, Result};
use roxmltree::{Document, Node, ParsingOptions};

/// In the order in which they are read. Later files win.
pub const HADOOP_FILES: &[&str] = &["core-site.xml", "hdfs-site.xml"];
pub const HIVE_FILES: &[&str] = &["core-site.xml", "hdfs-site.xml", "hive-site.xml"];

/// Reached at once by a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 8;

pub struct Property {
    pub name: String,
    /// With its `${…}` still in it.
    pub value: String,
    pub file: Rc<Path>,
    /// Whether later files are kept from changing it.
    pub is_final: bool,
}

/// Those of the files that the folder has.
pub fn files(folder: &Path, names: &[&str]) -> impl Iterator<Item = PathBuf> {
    names.iter().map(|name| folder.join(name)).filter(|path| !matches!(path.try_exists(), Ok(false)))
}

pub fn read(file: &Path) -> Result<Vec<Property>> {
    read_nested(file, MAX_INCLUDE_DEPTH)
}

fn read_nested(file: &Path, depth: usize) -> Result<Vec<Property>> {
    let invalid = |cause: String| Error::invalid(cause).context(file.display());
    let depth = depth.checked_sub(1).ok_or_else(|| invalid("its includes nest too deeply".into()))?;
    let bytes =
        std::fs::read(file).map_err(|cause| Error::io(format_args!("cannot read {}", file.display()), cause))?;
    let text = String::from_utf8_lossy(&bytes);
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options).map_err(|cause| invalid(cause.to_string()))?;

    properties_in(document.root(), &Rc::from(file), depth)
}

fn properties_in(parent: Node, file: &Rc<Path>, depth: usize) -> Result<Vec<Property>> {
    let mut properties = vec![];
    for node in parent.children() {
        if node.has_tag_name("property") {
            let Some((name, value)) = part(node, "name").zip(part(node, "value")) else { continue };
            let name = name.trim();
            let blanks_count = name.ends_with("delimiter") || name.ends_with("separator");
            let value = if blanks_count { &value } else { value.trim() };
            let is_final = part(node, "final").is_some_and(|text| text.trim() == "true");
            properties.push(Property { name: name.into(), value: value.into(), file: Rc::clone(file), is_final });
        } else if node.tag_name().name() == "include"
            && let Some(target) = node.attribute("href")
        {
            let target = target.strip_prefix("file://").or(target.strip_prefix("file:")).unwrap_or(target);
            let included = file.with_file_name("").join(target);
            properties.extend(match node.children().find(|child| child.tag_name().name() == "fallback") {
                Some(fallback) if !included.exists() => properties_in(fallback, file, depth)?,
                _ => read_nested(&included, depth)?,
            });
        } else {
            properties.extend(properties_in(node, file, depth)?);
        }
    }
    Ok(properties)
}

/// Hadoop 3 also takes attributes in place of the elements.
fn part(property: Node, tag: &str) -> Option<String> {
    match property.children().find(|child| child.has_tag_name(tag)) {
        Some(element) => Some(element.children().filter(Node::is_text).filter_map(|text| text.text()).collect()),
        None => property.attribute(tag).map(String::from),
    }
}

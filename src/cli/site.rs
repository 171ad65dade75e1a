//! `hive-site.xml`: `<configuration>`, holding a `<property>` with a `<name>` and a `<value>` for each setting.

use std::path::Path;

use mr_core::{Error, Result, Settings};
use roxmltree::{Document, Node};

use crate::Session;

/// Names that skep does not know get no warning, since a cluster's file has hundreds.
pub fn read(folder: &Path) -> Result<Settings> {
    let path = folder.join("hive-site.xml");
    let text = std::fs::read_to_string(&path);
    let text = text.map_err(|cause| Error::io(format_args!("cannot read {}", path.display()), cause))?;
    parse(&text).map_err(|error| error.context(path.display()))
}

fn parse(text: &str) -> Result<Settings> {
    let document = Document::parse(text).map_err(|cause| Error::invalid(cause.to_string()))?;
    let properties = document.descendants().filter(|node| node.has_tag_name("property"));
    let mut session = Session::new(Settings::default());
    for (name, value) in properties.filter_map(|property| part(property, "name").zip(part(property, "value"))) {
        // As in all of Hadoop's files, `${name}` is a system property or another setting.
        let variable = |name: &str| {
            ["", "system:", "hiveconf:"].iter().find_map(|prefix| session.variable(&format!("{prefix}{name}")))
        };
        let value = mr_syntax::substitute(&value, &variable).map_err(|cause| Error::invalid(cause.to_string()))?;
        // Hadoop reads an empty value as none.
        if !value.text.is_empty() {
            session.set(&name, &value.text)?;
        }
    }
    Ok(session.settings().clone())
}

fn part(property: Node, tag: &str) -> Option<String> {
    let element = property.children().find(|child| child.has_tag_name(tag))?;
    let text: String = element.children().filter(Node::is_text).filter_map(|text| text.text()).collect();
    Some(text.trim().into())
}

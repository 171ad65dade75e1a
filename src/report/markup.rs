//! HTML in which text stays text.
//!
//! [`html!`] is the only way to make [`Markup`]. Its template is a literal, and it escapes every argument that is not
//! already markup, so no query, name or key can add a tag or leave an attribute.

use std::fmt::{Display, Write};

#[derive(Clone, Default)]
pub struct Markup(String);

/// `concat!` keeps `format!` from capturing variables, which would pass unescaped.
macro_rules! html {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::report::markup::Markup::from_template(format!(
            concat!($template) $(, $crate::report::markup::Embed::embed(&$argument))*
        ))
    };
}
pub(super) use html;

pub trait Embed {
    fn embed(&self) -> String;
}

impl Embed for Markup {
    fn embed(&self) -> String {
        self.0.clone()
    }
}

impl<T: Display> Embed for T {
    fn embed(&self) -> String {
        let mut escaped = String::new();
        for character in self.to_string().chars() {
            match character {
                '&' | '<' | '>' | '"' | '\'' => write!(escaped, "&#{};", u32::from(character)).unwrap_or_default(),
                _ => escaped.push(character),
            }
        }
        escaped
    }
}

impl Markup {
    /// For [`html!`].
    pub fn from_template(html: String) -> Self {
        Self(html)
    }

    pub fn style_sheet() -> Self {
        Self(concat!("<style>\n", include_str!("page.css"), "</style>").into())
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl FromIterator<Markup> for Markup {
    fn from_iter<I: IntoIterator<Item = Markup>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_escaped_once_and_markup_never() {
        let inner = html!("<b title=\"{}\">{}</b>", "\"'", "<&>");
        assert_eq!(html!("<p>{}</p>", inner).into_string(), "<p><b title=\"&#34;&#39;\">&#60;&#38;&#62;</b></p>");
    }
}

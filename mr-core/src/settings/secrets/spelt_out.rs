//! Secrets that a text gives away by what stands before them, as in `user:…@host` and `--password …`.

use std::ops::Range;

use super::Secrets;

impl Secrets {
    /// The passwords in the URLs of `text`: before the `@`, and in parameters with secret names.
    pub fn in_urls(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = vec![];
        let mut searched = 0;
        while let Some(scheme_end) = text[searched..].find("://") {
            let start = searched + scheme_end + "://".len();
            let url = until(&text[start..], |letter| letter.is_whitespace() || "'\"`".contains(letter));
            let places = user_password(url).into_iter().chain(self.assigned(url));
            found.extend(places.map(|place| start + place.start..start + place.end));
            searched = start + url.len();
        }
        found.retain(|place| is_value(&text[place.clone()]));
        found
    }

    /// The same in a command line or a connection string, where `name=…` and `--name …` count too.
    pub fn in_command(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = [self.in_urls(text), self.assigned(text)].concat();
        let (mut start, mut is_mysql) = (0, false);
        for spaced in text.split_inclusive(char::is_whitespace) {
            let (word, end) = (spaced.trim_end(), start + spaced.len());
            if word.starts_with('-') && word.chars().all(is_in_name) {
                let value = value_at(text, text.len() - text[end..].trim_start().len());
                if self.is_secret(word, &text[value.clone()]) && !text[value.clone()].starts_with('-') {
                    found.push(value);
                }
            }
            if is_mysql && word.starts_with("-p") {
                found.push(value_at(text, start + "-p".len()));
            }
            is_mysql |= ["mysql", "mysqldump"].iter().any(|program| word.ends_with(program));
            start = end;
        }
        found.retain(|place| is_value(&text[place.clone()]));
        found
    }

    /// The value of each `name=value` with a secret name.
    fn assigned(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = vec![];
        for (at, _) in text.match_indices('=') {
            let name = &text[text[..at].trim_end_matches(is_in_name).len()..at];
            let name = name.strip_prefix("-D").unwrap_or(name);
            if found.last().is_none_or(|last| last.end <= at) && self.is_secret(name, "") {
                found.push(value_at(text, at + 1));
            }
        }
        found
    }
}

/// In what follows `://`. A password may hold `/` and `@`, as Amazon's keys do.
fn user_password(url: &str) -> Option<Range<usize>> {
    let colon = url.find([':', '/', '@', '?', '[']).filter(|&at| url[at..].starts_with(':'))?;
    let first_sign = colon + url[colon..].find('@')?;
    let after_digits = url[colon + 1..].trim_start_matches(|letter: char| letter.is_ascii_digit());
    let is_port = after_digits.starts_with(['/', '?', ';', ',']) && !url[colon + 1..].starts_with(after_digits);
    let last_sign = first_sign + until(&url[first_sign..], |letter| "/?;".contains(letter)).rfind('@')?;
    (!is_port).then_some(colon + 1..last_sign)
}

/// What is between quotes, or else one word.
fn value_at(text: &str, start: usize) -> Range<usize> {
    match text[start..].chars().next() {
        Some(quote @ ('\'' | '"')) => start + 1..start + 1 + until(&text[start + 1..], |letter| letter == quote).len(),
        _ => start..start + until(&text[start..], |letter| letter.is_whitespace() || "&;'\"`".contains(letter)).len(),
    }
}

/// False for a variable, and for what a regular expression, LIKE or `printf` puts in a value's place.
fn is_value(text: &str) -> bool {
    let is_variable = text.starts_with("${") && text.ends_with('}');
    let is_pattern = text.starts_with(['(', '[', '\\']) || text == "%s";
    text.contains(char::is_alphanumeric) && !is_variable && !is_pattern
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_.-".contains(letter)
}

fn until(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    &text[..text.find(is_end).unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::super::{Secrets, mask_places};

    #[test]
    fn a_password_is_found_by_what_stands_before_it() {
        let masked = |text: &str| mask_places(text, Secrets::default().in_command(text)).replace("********", "#");
        for (text, expected) in [
            ("mysql://ann:p@ss@db:3306/a@b", "mysql://ann:#@db:3306/a@b"),
            ("'s3a://AKIA:ab/c+d@bucket/x'", "'s3a://AKIA:#@bucket/x'"),
            (
                "jdbc:hive2://h:10000/;user=a@b;password=é1;ssl=true",
                "jdbc:hive2://h:10000/;user=a@b;password=#;ssl=true",
            ),
            ("PGPASSWORD='a b' psql --api-key  k1 -Daes.key=k2 -v", "PGPASSWORD='#' psql --api-key  # -Daes.key=# -v"),
            ("mkdir -pv x; mysql -uroot -pabc", "mkdir -pv x; mysql -uroot -p#"),
        ] {
            assert_eq!(masked(text), expected);
        }
        for plain in ["http://h:80/a@b", "ssh://git@h:22/x", "http://h/?token=([^&]+)", "--password ${p} --sort-key a"]
        {
            assert_eq!(masked(plain), plain);
        }
    }
}

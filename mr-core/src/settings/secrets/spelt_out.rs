//! Secrets that a text gives away by what stands before them, as in `user:…@host` and `--password …`.

use std::ops::Range;

use super::{LONGER_THAN_WORDS, Secrets, is_mixed};

/// The flags that `name=value` follows. A blank in place of the `=` is a common slip.
const DEFINING_FLAGS: [&str; 5] = ["D", "d", "define", "hiveconf", "hivevar"];

/// Parameters of URLs that are secret if their value is long and random, as in a signed link.
const SIGNING_PARAMETERS: [&str; 4] = ["key", "sig", "signature", "x-amz-signature"];

impl Secrets {
    /// The passwords in the URLs of `text`: before the `@`, and in parameters with secret names.
    pub fn in_urls(&self, text: &str) -> Vec<Range<usize>> {
        let is_end = |letter: char| letter.is_whitespace() || "'\"`".contains(letter);
        let mut found = vec![];
        for opening in ["://", "jdbc:oracle:"] {
            let mut searched = 0;
            while let Some(at) = text[searched..].find(opening) {
                let start = searched + at + opening.len();
                let url = until(&text[start..], is_end);
                let login = match opening {
                    "://" => user_password(url).or_else(|| token_as_user(&text[..start], url)),
                    _ => oracle_password(url),
                };
                let places = login.into_iter().chain(self.assigned(url));
                found.extend(places.map(|place| start + place.start..start + place.end));
                searched = start + url.len();
            }
        }
        found.retain(|place| is_value(&text[place.clone()]));
        found
    }

    /// The same in a command line, a connection string or JSON, where `name=…` and `--name …` count too.
    pub fn in_command(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = [self.in_urls(text), self.assigned(text), self.in_json(text), self.in_flags(text)].concat();
        found.retain(|place| is_value(&text[place.clone()]));
        found
    }

    /// The value of each `name=value` with a secret name.
    fn assigned(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = vec![];
        let mut searched = 0;
        for (at, _) in text.match_indices('=') {
            let before = text[..at].trim_end_matches(is_in_name);
            let name = &text[before.len()..at];
            let name = name.strip_prefix("-D").unwrap_or(name);
            let is_signing = before.ends_with(['?', '&']) && SIGNING_PARAMETERS.contains(&&*name.to_lowercase());
            if searched <= at && (is_signing || self.is_secret(name, "")) {
                let value = value_at(text, at + 1);
                searched = value.end;
                if self.is_secret(name, &text[value.clone()]) || (is_signing && is_random(&text[value.clone()])) {
                    found.push(value);
                }
            }
        }
        found
    }

    /// The same for `"name": "value"`.
    fn in_json(&self, text: &str) -> Vec<Range<usize>> {
        let members = text.match_indices("\":").filter_map(|(at, sign)| {
            let name = &text[text[..at].trim_end_matches(is_in_name).len()..at];
            let rest = text[at + sign.len()..].trim_start();
            let value = rest.starts_with('"').then(|| value_at(text, text.len() - rest.len()))?;
            self.is_secret(name, &text[value.clone()]).then_some(value)
        });
        members.collect()
    }

    /// What follows a word that announces a secret. Some flags do so only after the program whose they are.
    fn in_flags(&self, text: &str) -> Vec<Range<usize>> {
        let (mut found, mut start, mut previous, mut program) = (vec![], 0, "", "");
        for spaced in text.split_inclusive(char::is_whitespace) {
            let (word, word_start) = (spaced.trim_end(), start);
            start += spaced.len();
            if word.is_empty() {
                continue;
            }
            let next = value_at(text, text.len() - text[start..].trim_start().len());
            let is_defined = previous.starts_with('-') && DEFINING_FLAGS.contains(&previous.trim_start_matches('-'));
            let name = word.trim_end_matches('=');
            let is_name = (word.starts_with('-') || is_defined) && name.chars().all(is_in_name);
            let value = &text[next.clone()];
            match (program, word) {
                _ if word.eq_ignore_ascii_case("bearer") && previous.ends_with(':') => found.push(next),
                _ if is_name && !value.starts_with('-') && self.is_secret(name, value) => found.push(next),
                ("beeline" | "sshpass", "-p") => found.push(next),
                ("curl", "-u" | "--user") => found.extend(value.find(':').map(|at| next.start + at + 1..next.end)),
                ("mysql" | "mysqldump", _) if word.starts_with("-p") => {
                    found.push(value_at(text, word_start + "-p".len()));
                }
                _ => {}
            }
            let mut programs = ["beeline", "sshpass", "curl", "mysql", "mysqldump"].into_iter();
            (previous, program) = (word, programs.find(|name| word.ends_with(name)).unwrap_or(program));
        }
        found
    }
}

/// In what follows `://`. A password may hold `/` and `@`, as Amazon's keys do, and the user may be an address.
fn user_password(url: &str) -> Option<Range<usize>> {
    let colon = url.find([':', '/', '?', '[', ';']).filter(|&at| url[at..].starts_with(':'))?;
    let first_sign = colon + url[colon..].find('@')?;
    let after_digits = url[colon + 1..].trim_start_matches(|letter: char| letter.is_ascii_digit());
    let is_port = after_digits.starts_with(['/', '?', ';', ',']) && !url[colon + 1..].starts_with(after_digits);
    let last_sign = first_sign + until(&url[first_sign..], |letter| "/?;".contains(letter)).rfind('@')?;
    (!is_port).then_some(colon + 1..last_sign)
}

/// As in `https://…@github.com`. Other schemes put a container's name there.
fn token_as_user(opening: &str, url: &str) -> Option<Range<usize>> {
    let (user, _) = until(url, |letter| "/?;".contains(letter)).split_once('@')?;
    (opening.ends_with("https://") && is_random(user)).then_some(0..user.len())
}

/// In `thin:scott/…@host`.
fn oracle_password(url: &str) -> Option<Range<usize>> {
    let login = &url[..url.find('@')?];
    Some(login.find('/')? + 1..url.rfind('@')?)
}

fn is_random(text: &str) -> bool {
    text.len() >= LONGER_THAN_WORDS && is_mixed(text)
}

/// What is between quotes or braces, or else one word.
fn value_at(text: &str, start: usize) -> Range<usize> {
    match text[start..].chars().next() {
        Some(quote @ ('\'' | '"')) => start + 1..start + 1 + until(&text[start + 1..], |letter| letter == quote).len(),
        Some('{') => start + 1..start + 1 + until(&text[start + 1..], |letter| "{}".contains(letter)).len(),
        _ => start..start + until(&text[start..], |letter| letter.is_whitespace() || "&;'\"`".contains(letter)).len(),
    }
}

/// False for a variable, and for what a regular expression, LIKE or `printf` puts in a value's place.
fn is_value(text: &str) -> bool {
    let is_variable = text.starts_with("${") && text.ends_with('}');
    let is_pattern = (text.starts_with(['(', '[', '\\']) && text.contains(['+', '*', '{', '^'])) || text == "%s";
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
            ("curl -u ann:abc -H 'X: Bearer abc' -D pwd abc", "curl -u ann:# -H 'X: Bearer #' -D pwd #"),
            ("sshpass -p abc ssh h", "sshpass -p # ssh h"),
            ("mysql://ann@corp.com:(abc@db", "mysql://ann@corp.com:#@db"),
            ("jdbc:oracle:thin:scott/tiger@//db:1521/x", "jdbc:oracle:thin:scott/#@//db:1521/x"),
            ("jdbc:sqlserver://db;password={a;b};x=1", "jdbc:sqlserver://db;password={#};x=1"),
            ("https://0123456789abcdef@h/x?key=a&sig=0123456789abcdef", "https://#@h/x?key=a&sig=#"),
            (r#"{"user": "ann", "password": "a b"}"#, r##"{"user": "ann", "password": "#"}"##),
        ] {
            assert_eq!(masked(text), expected);
        }
        for plain in [
            "http://h:80/a@b",
            "ssh://git@h:22/x",
            "http://h/?token=([^&]+)",
            "--password ${p} --sort-key a",
            "jdbc:oracle:thin:@//db:1521/x",
            "abfs://logs20240101backup@a/x",
            "grep -i password log",
            "fit --pass=2 --pass 3",
        ] {
            assert_eq!(masked(plain), plain);
        }
    }
}

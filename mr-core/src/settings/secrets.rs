//! Which settings are secrets.

use super::Settings;

impl Settings {
    /// Whether the value of `name` must not be printed, stored or shown to scripts.
    pub fn is_secret(name: &str) -> bool {
        const WORDS: [&str; 8] =
            ["secret", "password", "passwd", "pswd", "token", "access.key", "access_key", "accesskey"];
        let name = name.to_ascii_lowercase();
        WORDS.iter().any(|word| name.contains(word)) || (name.contains("fs.") && name.contains("key"))
    }
}

//! The names that people give to secrets.

/// A word that holds one of these means a secret, as `PGPASSWORD` does.
const STEMS: &str = "password passwd pswd passphrase passcode credential";

/// So does one that ends with one of these. `secretary` and `tokenizer` do not.
const ENDINGS: &str = "secret secrets token pwd creds jwt bearer";

/// Whose `pass` or `pw` is written in one word with it. `bypass` is nobody's.
const PASS_OWNERS: &str = "db user admin root ssh ftp smtp mail my mysql pg sql ora ldap proxy key store keystore";

/// The kinds of `pass` that are no password.
const OTHER_PASSES: &str = "first second last one two single multi boarding";

/// The kinds of `key` that are secret. Those to sort, join or partition by are not.
const KEY_KINDS: &str = "access aes api app auth cipher crypto decrypt decryption des enc encrypt encryption hmac \
    license master pass priv private rsa sas secret signing ssh";

/// A name that ends with one of these says something about a secret, as `token_count` and `password.file` do.
const ATTRIBUTES: &str = "algorithm class col column count date day delimiter dir enabled endpoint expiry field file \
    interval len length lifetime limit mark name num path pattern provider rate ratio regex schema score separator \
    size table tbl threshold through time timeout ttl type";

pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    if words.last().is_some_and(|last| is_among(last, ATTRIBUTES)) {
        return false;
    }
    let is_of_file_system = words.iter().any(|word| word == "fs");
    let before = [""].into_iter().chain(words.iter().map(String::as_str));
    words.iter().zip(before).any(|(word, before)| match (stem(word, ["key", "keys"]), stem(word, ["pass", "pw"])) {
        _ if STEMS.split(' ').any(|stem| word.contains(stem)) || ends_with_any(word, ENDINGS) => true,
        _ if is_of_file_system && word == "sas" => true,
        (Some(""), _) => is_of_file_system || is_among(before, KEY_KINDS),
        (Some(kind), _) => ends_with_any(kind, KEY_KINDS),
        (_, Some("")) => !is_among(before, OTHER_PASSES),
        (_, Some(owner)) => is_among(owner, PASS_OWNERS),
        (None, None) => false,
    })
}

/// The runs of letters in lower case, cut also where `camelCase` starts a word.
fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = vec![];
    let mut previous = ' ';
    for letter in name.chars() {
        match words.last_mut() {
            _ if !letter.is_alphabetic() => {}
            Some(word) if previous.is_alphabetic() && !(previous.is_lowercase() && letter.is_uppercase()) => {
                word.push(letter.to_ascii_lowercase());
            }
            _ => words.push(letter.to_ascii_lowercase().into()),
        }
        previous = letter;
    }
    words
}

fn stem<'a>(word: &'a str, endings: [&str; 2]) -> Option<&'a str> {
    endings.iter().find_map(|ending| word.strip_suffix(ending))
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn ends_with_any(word: &str, list: &str) -> bool {
    list.split(' ').any(|ending| word.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn everyday_names_are_known() {
        let secret = "pwd pass db_pass DBPASS pass2 MYSQL_PWD PGPASSWORD api_key apiKey APIKEY x-api-key aes_key \
            aes256_key private.key credential credentials client_secret authToken AWS_ACCESS_KEY_ID fs.s3.awsAccessKeyId \
            fs.azure.account.key.shop.blob.core.windows.net javax.jdo.option.ConnectionPassword hivevar:pw \
            rootpw api_keys passkey jwt";
        secret.split(' ').for_each(|name| assert!(is_secret_name(name), "{name}"));
        let plain = "sort_key passenger key partition_key account_key monkey bypass compass first_pass pass_rate passed \
            secretary tokenizer token_count max_tokens password.file fs.s3a.aws.credentials.provider hive.skewjoin.key \
            pass_through join_keys auth_method";
        plain.split(' ').for_each(|name| assert!(!is_secret_name(name), "{name}"));
    }
}

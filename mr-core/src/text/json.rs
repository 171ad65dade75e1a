//! What JSON's readers have to put right before a strict parser sees it.

/// The same text, with `?` for each escape that is half of a surrogate pair, as where an emoji was cut. That is how
/// Java writes such a half in UTF-8. Nothing moves, as the `?` is an escape too.
#[cold]
pub fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let unit =
        |at: usize| u16::from_str_radix(str::from_utf8(json.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?, 16).ok();
    let (mut mended, mut at) = (json.to_vec(), 0);
    while let Some(length) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += length;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => mended[at..at + 6].copy_from_slice(b"\\u003f"),
            _ => {}
        }
        at += 2;
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lone_halves_are_replaced() {
        let mended = super::without_lone_surrogates(br"\ud83d\ud83d\uDE00\ude00 \\ud83d \ud83d\");
        assert_eq!(mended, br"\u003f\ud83d\uDE00\u003f \\ud83d \u003f\");
    }
}

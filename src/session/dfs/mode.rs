//! Modes as `-ls` shows them and as `-chmod` takes them.

const STICKY: u32 = 0o1000;
const SET_IDS: u32 = 0o6000;

/// As in `rwxr-xr-t`.
pub fn letters(mode: u32) -> String {
    let letter = |(at, right): (usize, char)| match (mode & (0o400_u32 >> at) != 0, at == 8 && mode & STICKY != 0) {
        (true, true) => 't',
        (false, true) => 'T',
        (true, false) => right,
        (false, false) => '-',
    };
    "rwxrwxrwx".char_indices().map(letter).collect()
}

/// What `change`, such as `750` or `u+x,go-w`, makes of `mode`. `None` if it is neither.
pub fn apply(change: &str, mut mode: u32, is_folder: bool) -> Option<u32> {
    if change.starts_with(|first: char| first.is_ascii_digit()) {
        // A folder goes on handing down its group.
        let kept = if is_folder { mode & SET_IDS } else { 0 };
        return u32::from_str_radix(change, 8).ok().filter(|bits| *bits <= 0o7777).map(|bits| bits | kept);
    }
    for clause in change.split(',') {
        let (who, actions) = clause.split_at(clause.find(['+', '-', '='])?);
        let class = |letter| Some([0o4700, 0o2070, 0o1007, 0o7777]["ugoa".find(letter)?]);
        // To Hadoop `+w` is for all, whatever the umask.
        let who =
            if who.is_empty() { 0o7777 } else { who.chars().try_fold(0, |all, letter| Some(all | class(letter)?))? };
        let (may_execute, mut adds) = (is_folder || mode & 0o111 != 0, true);
        for letter in actions.chars() {
            if letter == '=' {
                mode &= !(who & !SET_IDS);
            }
            let bits = match letter {
                '+' | '=' | '-' => {
                    adds = letter != '-';
                    continue;
                }
                'X' if !may_execute => continue,
                right => who & [0o444, 0o222, 0o111, 0o111, STICKY, SET_IDS]["rwxXts".find(right)?],
            };
            mode = if adds { mode | bits } else { mode & !bits };
        }
    }
    Some(mode)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_octal_or_symbolic() {
        let changed =
            ["750", "+w", "u+x,go-r", "o=", "a+X", "g=rwx,+t"].map(|change| apply(change, 0o644, false).unwrap());
        assert_eq!(changed, [0o750, 0o666, 0o700, 0o640, 0o644, 0o1674]);
        assert_eq!(["", "999", "u", "z+x", "u+q"].map(|change| apply(change, 0o644, false)), [None; 5]);
        assert_eq!(letters(0o1777), "rwxrwxrwt");
    }
}

//! The examples in `docs/tuning.md` run, in order, and print what the page says.

use crate::Home;

/// Each `sql` block is a script. A `text` block right after one has lines that it prints, in order; `…` stands for
/// any text, such as a time.
#[test]
fn the_examples_print_what_the_page_shows() {
    let home = Home::new();
    let (mut printed, mut checked) = (String::new(), 0);
    for block in include_str!("../../../docs/tuning.md").split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        match language {
            "sql" => printed = home.print(&["-e", body]),
            "sh" => printed = shell(&home, body),
            "text" => {
                let mut rest = printed.as_str();
                for part in body.split(['\n', '…']).map(str::trim) {
                    rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{printed}")).1;
                }
                checked += 1;
            }
            _ => {}
        }
    }
    assert!(checked >= 10);
}

fn shell(home: &Home, script: &str) -> String {
    let mut command = home.command_for("sh".as_ref());
    let script = format!("skep() {{ \"$SKEP\" \"$@\"; }}\n{script}");
    let ran: crate::Ran =
        command.env("SKEP", env!("CARGO_BIN_EXE_skep")).args(["-ec", &script]).output().unwrap().into();
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout
}

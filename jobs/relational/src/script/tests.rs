use mr_core::scan::FileFormat;
use mr_core::task::Flow;
use mr_core::{Batch, DataType, Field, Result, Settings, Value, column};

use super::{ScriptSpec, operator};
use crate::test_task;

fn spec(command: &str) -> ScriptSpec {
    let format = FileFormat::new("text").with("field.delim", "\t");
    ScriptSpec {
        command: command.into(),
        files: vec![],
        input_types: vec![DataType::String],
        inputs_with_fields: vec![],
        input_format: format.clone(),
        nested_as_json: true,
        escapes: false,
        output_format: format,
        output_columns: vec![Field::new("line", DataType::String)],
    }
}

fn batch(lines: &[Value]) -> Batch {
    Batch::new(vec![column::from_values(lines, &DataType::String)], lines.len())
}

fn run(spec: &ScriptSpec, settings: Settings, lines: &[Value]) -> Result<Vec<Value>> {
    Ok(test_task::run(operator(spec, &test_task::task(settings))?, batch(lines).chunks(500))?.concat())
}

/// Far more than the pipes and queues hold.
fn many_lines() -> Vec<Value> {
    (0..4000).map(|line| format!("{line:500}").as_str().into()).collect()
}

#[test]
fn full_pipes_do_not_deadlock() {
    let lines = many_lines();
    assert_eq!(run(&spec("sh -c 'head -c 300000 /dev/zero >&2; cat'"), Settings::default(), &lines).unwrap(), lines);
}

#[test]
fn a_script_may_stop_reading() {
    let lines = many_lines();
    assert_eq!(run(&spec("head -n 2"), Settings::default(), &lines).unwrap(), lines[..2]);
}

#[test]
fn an_endless_script_is_stopped_once_there_is_enough() {
    let mut script = operator(&spec("yes"), &test_task::task(Settings::default())).unwrap();
    let mut batches = 0;
    let mut enough = |_| {
        batches += 1;
        Ok(Flow::Enough)
    };
    script.push(batch(&["a".into()]), &mut enough).unwrap();
    script.finish(&mut enough).unwrap();
    assert_eq!(batches, 1);
}

#[test]
fn failures_name_the_command_and_quote_stderr() {
    let failure = |command| run(&spec(command), Settings::default(), &many_lines()).unwrap_err().to_string();
    let command = "sh -c 'echo bad row >&2; exit 3'";
    assert_eq!(failure(command), format!("the script `{command}` failed: exit status: 3, after saying:\nbad row"));
    assert!(failure("cat /dev/zero").ends_with("a line is longer than 256 MiB"));
    assert!(failure("no-such-program").starts_with("cannot run the script `no-such-program`"));
}

#[test]
fn added_files_are_at_hand_and_need_not_be_executable() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("main", "helper words.txt"), ("helper", "#!/bin/sh\ncat $1"), ("words.txt", "found")];
    let files = files.map(|(name, content)| {
        std::fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name).display().to_string()
    });
    let spec = ScriptSpec { files: files.into(), ..spec("main") };
    assert_eq!(run(&spec, Settings::default(), &["a".into()]).unwrap(), ["found".into()]);
}

#[test]
fn settings_become_variables_unless_secret() {
    let mut settings = Settings::default();
    settings.set("my.day", "monday").unwrap();
    settings.set("my.secret", "hidden").unwrap();
    assert_eq!(run(&spec("sh -c 'echo $my_day$my_secret'"), settings, &["a".into()]).unwrap(), ["monday".into()]);
}

#[test]
fn a_script_asks_for_its_input_in_its_command_or_its_files() {
    let (folder, task) = (tempfile::tempdir().unwrap(), test_task::task(Settings::default()));
    let script = folder.path().join("tag.py").display().to_string();
    std::fs::write(&script, "print(os.environ['map_input_file'])").unwrap();
    let asks = |command: &str, files: &[String]| mr_script::asks_for_input(command, files, &task).unwrap();
    assert!(asks("printenv mapreduce_map_input_start", &[]));
    assert!(asks(&format!("sh -c 'python3 {script}|cat'"), &[]));
    assert!(asks("python3 main.py", &[folder.path().display().to_string()]));
    assert!(!asks("sort -u", &[]));
}

#[test]
fn escapes_carry_line_ends_through() {
    let lines = ["a\tb\nc\\n\r".into(), Value::Null];
    assert_eq!(run(&ScriptSpec { escapes: true, ..spec("cat") }, Settings::default(), &lines).unwrap(), lines);
}

//! Hadoop Streaming's command line. A flag or a Java class that skep does not have is refused by name.

use mr_core::record::SideFile;
use mr_core::settings::REDUCES;
use mr_core::{Error, Result};
use mr_storage::file_name;

use super::keys::class_name;
use super::tasks::Streaming;
use crate::Client;

const FLAGS: [&str; 13] = [
    "-input",
    "-output",
    "-mapper",
    "-combiner",
    "-reducer",
    "-file",
    "-files",
    "-numReduceTasks",
    "-cmdenv",
    "-partitioner",
    "-jobconf",
    "-inputformat",
    "-outputformat",
];

#[derive(Default)]
pub struct Flags {
    pub inputs: Vec<String>,
    pub output: String,
    pub files: Vec<SideFile>,
    pub job: Streaming,
}

impl Flags {
    /// The flags that stand for settings change the client's.
    pub fn read(client: &mut Client) -> Result<Self> {
        let (mut flags, mut words) = (Self::default(), client.all_arguments().iter().peekable());
        while let Some(flag) = words.next() {
            if !FLAGS.contains(&flag.as_str()) {
                let unknown = Error::invalid(format!("`streaming` has no flag `{flag}`"));
                return Err(unknown.with_help(format!("it has {}", FLAGS.join(", "))).suggest(flag, FLAGS));
            }
            let value = words.next().ok_or_else(|| client.misuse(format!("{flag} needs a value")))?;
            flags.take(flag, value, client)?;
            // These take all that a shell's `*` gives.
            while let Some(more) =
                words.next_if(|word| matches!(&flag[..], "-input" | "-file") && !word.starts_with('-'))
            {
                flags.take(flag, more, client)?;
            }
        }
        if flags.inputs.is_empty() || flags.output.is_empty() {
            return Err(client.misuse("`streaming` needs -input and -output".into()));
        }
        Ok(flags)
    }

    fn take(&mut self, flag: &str, value: &str, client: &mut Client) -> Result<()> {
        let assignment = || value.split_once('=').ok_or_else(|| Error::invalid(format!("{flag} takes NAME=VALUE")));
        match (flag, class_name(value)) {
            ("-input", _) => self.inputs.push(value.into()),
            ("-output", _) => self.output = value.into(),
            ("-reducer", _) if value == "NONE" => client.settings.set(REDUCES.declaration.name, "0")?,
            ("-mapper", _) => self.job.mapper = command(value, "IdentityMapper")?,
            ("-combiner", _) => self.job.combiner = command(value, "IdentityReducer")?,
            ("-reducer", _) => self.job.reducer = command(value, "IdentityReducer")?,
            ("-file", _) => self.files.extend(client.side_files(file_name(value), value)?),
            ("-files", _) => {
                for file in value.split(',') {
                    let (path, name) = file.rsplit_once('#').unwrap_or((file, file_name(file)));
                    self.files.extend(client.side_files(name, path)?);
                }
            }
            ("-numReduceTasks", _) => client.settings.set(REDUCES.declaration.name, value)?,
            ("-cmdenv", _) => self.job.variables.push(assignment().map(|(name, value)| (name.into(), value.into()))?),
            ("-jobconf", _) => assignment().and_then(|(name, value)| client.settings.set(name, value))?,
            ("-partitioner", "KeyFieldBasedPartitioner") => self.job.partitions_by_fields = true,
            ("-partitioner", "HashPartitioner") => self.job.partitions_by_fields = false,
            ("-inputformat", "TextInputFormat") | ("-outputformat", "TextOutputFormat") => {}
            _ => return Err(Error::invalid(format!("skep does not have the class {value} for {flag}"))),
        }
        Ok(())
    }
}

/// `None` for the class that passes its input on.
fn command(value: &str, identity: &str) -> Result<Option<String>> {
    if value.starts_with("org.apache.hadoop.") || value == "aggregate" {
        let lacking = Error::invalid(format!("skep does not have the class {value}")).with_help("name a program");
        return if class_name(value) == identity { Ok(None) } else { Err(lacking) };
    }
    Ok(Some(value.into()))
}

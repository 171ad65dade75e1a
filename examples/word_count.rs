use skep::job::{Client, Context, Map, Program, Reduce, Result, Step, Values, map_reduce};

#[derive(serde::Serialize, serde::Deserialize)]
struct CountWords;

impl Map for CountWords {
    type Input = String;
    type Key = String;
    type Value = i64;

    fn map(&mut self, line: &str, out: &mut Context<(String, i64)>) -> Result<()> {
        line.split_whitespace().try_for_each(|word| out.emit((word, 1)))
    }
}

impl Reduce for CountWords {
    type Output = (String, i64);
    const COMBINE: Option<fn(i64, i64) -> i64> = Some(|a, b| a + b);

    fn reduce(&mut self, word: &str, counts: Values<i64>, out: &mut Context<(String, i64)>) -> Result<()> {
        out.emit((word, counts.sum()))
    }
}

fn run(client: &mut Client) -> Result<()> {
    let [input, output] = client.arguments()?;
    client.write(Step::map_reduce(&CountWords, [client.lines(input)?])?, output)?;
    Ok(())
}

pub const COUNT: Program =
    Program { name: "count", arguments: "IN OUT", description: "Counts words", jobs: &[map_reduce::<CountWords>], run };

fn main() -> std::process::ExitCode {
    skep::job::main(&[COUNT])
}

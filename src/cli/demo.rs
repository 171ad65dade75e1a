//! `skep demo`: one query under two plans, on generated tables in a scratch warehouse.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use mr_core::settings::WAREHOUSE_FOLDER;
use mr_core::text::write_integer;
use mr_core::{Error, Result};

use super::console::Console;
use crate::session::{During, Failure, Output, Script, Session};

const PAGES: i64 = 25_000;

const TABLES: &str = "
create external table rpt_page_type (page_id bigint, page_name string)
row format delimited fields terminated by '\\t' location 'pages';
create external table trackinfo (url string, url_page_id bigint, province_id int, end_user_id bigint)
row format delimited fields terminated by '\\t' location 'clicks';";

const QUERY: &str = "\
select pt.page_name, count(t.url) as pv
from rpt_page_type pt
join trackinfo t on pt.page_id = t.url_page_id
group by pt.page_name
order by pv desc, page_name
limit 5";

const PLANS: [(&str, &str); 2] = [
    ("Reduce-side join: both tables are shuffled by page", "set hive.auto.convert.join=false"),
    ("Map join: every mapper looks the pages up in memory", "set hive.auto.convert.join=true"),
];

pub fn run(clicks: u64, session: &mut Session, console: &mut Console) -> Result<(), Failure> {
    let folder = prepare(clicks, session, console).map_err(|error| console.fail(error, During::Command))?;
    let say = |console: &mut Console, text: String| {
        console.text(text.as_bytes()).map_err(|error| console.fail(error, During::Command))
    };
    let mut run = |console: &mut Console, text: &str| session.run(&Script::new("demo", text), console);

    console.is_silent = true;
    let quoted = folder.path().to_string_lossy().replace('\\', "\\\\").replace('\'', "\\'");
    run(console, &TABLES.replace("location '", &format!("location '{quoted}/")))?;
    say(console, format!("\n{QUERY};\n"))?;
    let mut seconds = [0.0; PLANS.len()];
    for ((title, setting), seconds) in PLANS.iter().zip(&mut seconds) {
        say(console, format!("\n== {title}\n\n{setting};\n\n"))?;
        run(console, &format!("{setting}; explain {QUERY}"))?;
        say(console, "\n".into())?;
        let started = Instant::now();
        run(console, QUERY)?;
        *seconds = started.elapsed().as_secs_f64();
        say(console, format!("{seconds:.3} seconds\n"))?;
    }
    let [reduce_join, map_join] = seconds;
    let ratio = reduce_join / map_join;
    say(
        console,
        format!("\nReduce-side join: {reduce_join:.3} s. Map join: {map_join:.3} s, {ratio:.1} times as fast.\n"),
    )
}

/// Writes the tables' files, and turns the session to a warehouse beside them. Dropping the folder removes it all.
fn prepare(clicks: u64, session: &mut Session, console: &mut Console) -> Result<tempfile::TempDir> {
    console.text(format!("Generating {clicks} clicks on {PAGES} pages in a scratch warehouse.\n").as_bytes())?;
    let generated = tempfile::Builder::new().prefix("skep-demo-").tempdir().and_then(|folder| {
        write_table(&folder.path().join("pages"), PAGES as u64, |page, line| {
            write_fields(line, [("", Some(page as i64)), ("\tpage-", Some(page as i64))]);
        })?;
        let mut random = fastrand::Rng::with_seed(2013);
        write_table(&folder.path().join("clicks"), clicks, |_, line| {
            // A few pages take most of the clicks, and guests, who have no id, make 40% of them.
            let page = Some((random.f64().powi(4) * PAGES as f64) as i64);
            let (province, user) = (Some(random.i64(1..=34)), (random.f64() >= 0.4).then(|| random.i64(1..1_000_000)));
            write_fields(line, [("http://shop.example/p/", page), ("\t", page), ("\t", province), ("\t", user)]);
        })?;
        Ok(folder)
    });
    let folder = generated.map_err(|cause| Error::io("cannot write the demo's tables", cause))?;
    session.set(WAREHOUSE_FOLDER.declaration.name, &folder.path().join("warehouse").to_string_lossy())?;
    Ok(folder)
}

fn write_table(folder: &Path, rows: u64, mut write_row: impl FnMut(u64, &mut Vec<u8>)) -> io::Result<()> {
    fs::create_dir(folder)?;
    let mut file = BufWriter::with_capacity(1 << 20, File::create(folder.join("000000_0"))?);
    let mut line = vec![];
    for row in 0..rows {
        line.clear();
        write_row(row, &mut line);
        file.write_all(&line)?;
    }
    file.flush()
}

/// A line of numbers, each after its prefix.
fn write_fields<const N: usize>(line: &mut Vec<u8>, fields: [(&str, Option<i64>); N]) {
    for (prefix, number) in fields {
        line.extend_from_slice(prefix.as_bytes());
        match number {
            Some(number) => write_integer(number, line),
            None => line.extend_from_slice(b"\\N"),
        }
    }
    line.push(b'\n');
}

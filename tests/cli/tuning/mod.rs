//! The tuning techniques as `--report` shows them, and the tools that point to them. Nothing here is timed.

mod advice;
mod analyze;
mod balance;
mod settings;
mod tune;

use serde_json::Value;

use crate::Home;

const CLICKS: u64 = 40_000;

const EIGHT_REDUCERS: &str = "set mapreduce.job.reduces=8;";
const PAGE_JOIN: &str = "select c.id, p.name from pages p join clicks c on p.id = c.page";
const USER_JOIN: &str = "select c.id, u.name from clicks c left join users u on c.visitor = u.id";
const PAGE_VIEWS: &str = "select page, count(*) from clicks group by page";

impl Home {
    /// With 1000 `pages`, 10,000 `users` and 40,000 `clicks`. Of those, 40% are on page 7 and 40% have no visitor.
    fn with_clicks() -> Self {
        let home = Self::new();
        let click = |id: u64| {
            let page = if id % 5 < 2 { 7 } else { id / 5 % 1000 };
            let visitor = if id % 5 > 2 { "\\N".into() } else { (id * 7 / 5 % 10_000).to_string() };
            format!("{id},{page},{visitor}\n")
        };
        let named = |count: u64| (0..count).map(|id| format!("{id},name {id}\n")).collect::<String>();
        home.write("clicks/part", &(0..CLICKS).map(click).collect::<String>());
        home.write("pages/part", &named(1000));
        home.write("users/part", &named(10_000));
        let create = |table: &str, columns: &str| {
            let format = "row format delimited fields terminated by ','";
            format!("create external table {table} ({columns}) {format} location '{}';", home.path(table).display())
        };
        let clicks = create("clicks", "id int, page int, visitor int");
        let [pages, users] = ["pages", "users"].map(|table| create(table, "id int, name string"));
        home.print(&["-e", &(clicks + &pages + &users)]);
        home
    }

    /// The report on the script's last statement.
    fn measure(&self, script: &str) -> Value {
        self.print(&["--hiveconf", "skep.threads=2", "--report", "run.json", "-e", script]);
        items(&self.report("run.json")["statements"]).last().unwrap().clone()
    }

    fn first_job(&self, script: &str) -> Value {
        self.measure(script)["jobs"][0].clone()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn counter(job: &Value, name: &str) -> u64 {
    job["counters"][name].as_u64().unwrap_or(0)
}

#!/usr/bin/env python3
"""Opens skep's job report in headless Chromium, checks what is drawn, and saves screenshots.

Needs `chromium` on the PATH and `pip install playwright`.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from isolation import ignore_hive_site
from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
MARKUP = '</pre><img src=x onerror="document.title=1">'

TABLES = """
create view numbers as select n from (select posexplode(split(space(199999), ' ')) as (n, blank)) t;
create table pages as select n id, concat('type ', n % 20) kind from numbers where n < 5000;
create table clicks as select n id, if(n % 5 < 2, 1000, n div 5 % 5000) page_id from numbers;
"""
SKEWED = "select p.kind, count(*) from pages p join clicks c on p.id = c.page_id group by p.kind"
# A key that looks like markup, a spill, and a graph with branches.
SCRIPT = f"""
select k, count(distinct id) from (select id, if(page_id = 1000, '{MARKUP}', page_id) k from clicks) t group by k;
set skep.memory=2m;
select a.id from (select id from clicks group by id) a join clicks b on a.id = b.id where b.page_id = 1;
reset skep.memory;
select /*+ MAPJOIN(p) */ p.kind, sum(g.n) s from (select page_id, count(*) n from clicks group by page_id) g
join pages p on p.id = g.page_id group by p.kind order by s;
"""
# A warning, retries, an error that looks like markup, and a statement that never runs.
FAILING = f"""
select count(*) from pages where kind = '${{kind}}';
set hive.cli.errors.ignore=true;
select transform(id) using 'false' from pages;
set hive.cli.errors.ignore=false;
select `{MARKUP}` from pages;
drop table pages;
"""


def check_failure(page: Page) -> None:
    assert "The run failed" in page.locator(".verdict").inner_text()
    assert page.locator("nav .bad").count() == 2 and page.locator("img").count() == 0
    assert "is not defined" in page.locator("#statement-1 aside").inner_text()
    assert "3 attempts" in page.locator("#statement-3 aside").inner_text()
    assert MARKUP in page.locator("#statement-5 .cause").inner_text()
    assert "drop table pages" in page.locator("#not-run").inner_text()


def check_skew(page: Page) -> None:
    assert page.locator(".graph g").count() == 4 and page.locator(".graph path").count() == 3
    assert page.locator(".timeline .lane i.reduce").count() == 16
    bars = page.locator("article").first.locator(".reducers i")
    *others, widest = sorted(bars.evaluate_all("bars => bars.map(bar => bar.offsetWidth)"))
    assert len(others) == 7 and widest > 4 * max(others) > 0
    assert page.locator(".reducers i.hot").count() == 1
    assert "c.page_id=1000" in page.locator("aside").first.inner_text()


def check_script(page: Page) -> None:
    assert MARKUP in page.locator(".query").first.inner_text()
    assert MARKUP in page.locator(".reducers").first.inner_text()
    assert page.locator("img, script").count() == 0 and page.title() == "skep job report"
    assert page.locator("#statement-3 .lane i.spilled").count() > 0
    page.locator("nav a").last.click()
    assert page.url.endswith("#statement-5")


def check_tuning(page: Page) -> None:
    tops = page.locator(".candidate").evaluate_all("cards => cards.map(card => card.offsetTop)")
    assert len(tops) >= 5 and tops[0] == tops[1] == tops[2]
    is_cut_off = "box => box.scrollWidth > box.clientWidth"
    assert not page.locator(".candidate pre").evaluate_all(f"boxes => boxes.some({is_cut_off})")
    assert "set hive.auto.convert.join=true;" in page.locator(".candidates").inner_text()


def main() -> None:
    ignore_hive_site()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--skep", type=Path, default=ROOT / "target/debug/skep")
    parser.add_argument("--out", type=Path, default=ROOT / "target/report", help="the folder for pages and pictures")
    args = parser.parse_args()
    out: Path = args.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    chromium = shutil.which("chromium") or parser.error("chromium is not on the PATH")

    with tempfile.TemporaryDirectory() as warehouse, sync_playwright() as playwright:

        def skep(*flags: str) -> None:
            settings = ["-D", f"hive.metastore.warehouse.dir={warehouse}", "-D", "mapreduce.job.reduces=8"]
            subprocess.run([args.skep, "-S", *settings, *flags], check=FAILING not in flags, stdout=subprocess.DEVNULL)

        skep("-e", TABLES)
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        for name, flags, check in [
            ("skew", ["-e", SKEWED], check_skew),
            ("script", ["-e", SCRIPT], check_script),
            ("failure", ["-e", FAILING], check_failure),
            ("tune", ["tune", "-e", SKEWED], check_tuning),
        ]:
            report = out / f"{name}.html"
            skep(*flags, "--report", str(report))
            page = browser.new_page(viewport={"width": 960, "height": 860}, offline=True)
            page.goto(report.as_uri())
            page.screenshot(path=out / f"{name}-top.png")
            page.screenshot(path=out / f"{name}.png", full_page=True)
            check(page)
            assert not page.requests()[1:], "the page loads nothing"

            page.set_viewport_size({"width": 420, "height": 860})
            page.emulate_media(color_scheme="dark")
            page.screenshot(path=out / f"{name}-narrow.png", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page fits a phone"
    print(f"The report is as it should be. The screenshots are in {out}")


if __name__ == "__main__":
    main()

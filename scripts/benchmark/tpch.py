"""TPC-H, on text and on Parquet. The data comes from tpchgen-cli, and each query is the same SQL for every engine."""

from pathlib import Path

import polars as pl

from . import generated
from .suite import Query, Suite, Table

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]


def table(folder: Path, name: str, scale: float, is_parquet: bool) -> Table:
    parquet = generated.table(["tpchgen-cli"], folder, name, scale)
    if is_parquet:
        return parquet

    text = Table(name, folder / "text" / name, parquet.columns)
    if not text.file.exists():
        unfinished = text.folder / ".unfinished"
        rows = pl.scan_parquet(parquet.file)
        rows.sink_csv(unfinished, include_header=False, separator="\t", quote_style="never", mkdir=True)
        unfinished.rename(text.file)
    return text


def suite(work: Path, scale: float, is_parquet: bool) -> Suite:
    lines = Path(__file__).with_suffix(".sql").read_text().splitlines()
    texts = " ".join(line for line in lines if not line.startswith("--")).split(";")[:-1]
    queries = [Query(f"Q{number}", sql, is_approximate=True) for number, sql in enumerate(texts, 1)]
    return Suite([table(work / f"tpch-{scale:g}", name, scale, is_parquet) for name in TABLES], queries)

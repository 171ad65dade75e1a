"""Spark and Hive itself, as optional columns. They get the HiveQL that skep does, and need Java."""

import os
import subprocess
from pathlib import Path

from .peers import NULL, Peer
from .skep import declaration, insert
from .suite import Query, Table


def hiveql(query: Query) -> str:
    """On the plain files, as only skep has run the set-up."""
    return query.sql if query.skep_setup else query.dialects.get("skep", query.sql)


class Spark(Peer):
    def __init__(self, tables: list[Table]) -> None:
        from pyspark.sql import SparkSession

        builder = SparkSession.builder.master("local[*]").config("spark.driver.memory", "8g")
        for name, value in {
            "driver.host": "127.0.0.1",
            "ui.enabled": "false",
            "ui.showConsoleProgress": "false",
            "sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
        }.items():
            builder = builder.config(f"spark.{name}", value)
        self.session = builder.getOrCreate()
        self.session.sparkContext.setLogLevel("OFF")
        for table in tables:
            schema = ", ".join(f"`{name}` {hive}" for name, hive in table.columns.items())
            read, file = self.session.read, str(table.folder)
            text = {"sep": table.separator, "quote": "", "nullValue": NULL}
            rows = read.parquet(file) if table.format == "parquet" else read.csv(file, schema, **text)
            rows.createOrReplaceTempView(table.name)

    def run(self, query: Query, out: Path) -> None:
        write = self.session.sql(hiveql(query)).write.mode("overwrite")
        write = write.options(ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False)
        write = write.partitionBy(query.partition_by) if query.partition_by else write
        write.csv(str(out), sep="\t", quote="", nullValue=NULL, emptyValue="")


class Hive(Peer):
    """Timed as a whole process, like skep. It declares the tables each time, so its metastore need not last."""

    def __init__(self, tables: list[Table], command: str) -> None:
        self.command = command
        self.declarations = "".join(f"drop table if exists {table.name}; {declaration(table)}" for table in tables)

    def run(self, query: Query, out: Path) -> None:
        script = f"create database if not exists skep_benchmark; use skep_benchmark; {self.declarations}"
        script += f"{insert(query, out)} {hiveql(query)}"
        subprocess.run([self.command, "-S", "-e", script], check=True, capture_output=True)

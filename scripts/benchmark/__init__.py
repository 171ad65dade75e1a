"""Times skep beside Polars, DuckDB, DataFusion and ClickHouse. `scripts/bench.py` is the command."""

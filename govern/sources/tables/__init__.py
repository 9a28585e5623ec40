"""Rows from JSONL, JSON, CSV, TSV, Parquet and workbooks, as people save them."""

from govern.sources.tables.ids import as_id
from govern.sources.tables.read import read_rows, table_format
from govern.sources.tables.row import Row

__all__ = ["Row", "as_id", "read_rows", "table_format"]

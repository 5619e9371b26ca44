"""Tables in delimited text, an Excel worksheet or Parquet."""

from rankcast.formats.tables.cells import normalize_column_name, quote_value
from rankcast.formats.tables.parsing import EncodedStrings
from rankcast.formats.tables.table import Table, TableData, read_table

__all__ = [
    "EncodedStrings",
    "Table",
    "TableData",
    "normalize_column_name",
    "quote_value",
    "read_table",
]

"""The one reader and writer of tables. No message from here quotes a cell."""

from pytest_clingate.tables.read import OPTION_KEYS, read_table
from pytest_clingate.tables.spelling import fold
from pytest_clingate.tables.table import Table
from pytest_clingate.tables.write import check_writable, write_table

__all__ = ["OPTION_KEYS", "Table", "check_writable", "fold", "read_table", "write_table"]

"""The constants of spargo/matrix.h, for `Matrix.call`."""

from enum import IntEnum


class Indexing(IntEnum):
    GLOBAL = 0
    LOCAL = 1


class InsertMode(IntEnum):
    RENEW = 0
    ADD = 1
    REPLACE = 2


class Constraint(IntEnum):
    ROWS = 0
    ROWS_AND_COLUMNS = 1

"""Text that some language on its way would take for its own."""

import csv
import io

SQL = "x'); drop table t; -- \" ` ] \\ %s ? $1 :a {0}"
MARKUP = "<img src=x> ![i](http://127.0.0.1/i) [l](x) **b** `c` <!channel> &amp;"
FORMULA = "=1+1;=2+2\t@SUM(1)\n-3"
LINES = "a\r\nBcc: b\n\n# c \x1b[2J"
PATH = "../../out\\..\\side"
TEXTS = (SQL, MARKUP, FORMULA, LINES, PATH)

# MariaDB allows 64 characters, and PostgreSQL 63 bytes.
NAMES = ("a'\"`]\\; -- %s ? $1 :a {0}", "<img src=x> ![i](x) `c` **b** <!channel>", "=1+1\n\n# c", "../../out")
FILES = tuple(f"t {text.replace('/', '∕')}.csv" for text in TEXTS)


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()

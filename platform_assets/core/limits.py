"""How large an input may be. Each limit is far above real use, and has its row in docs/limits.md."""

MB = 2**20

# A file to load.
ROW_SIZE = 16 * MB
HEADER_SIZE = MB
COLUMNS = 16_384  # As many as a spreadsheet has.
INFERRED_COLUMNS = 2_000
NAME_LENGTH = 1_000
NESTING = 100  # Of JSON, Parquet and YAML.
RECORD_VALUES = 1_000_000
JSON_DIGITS = 4_300  # As many as Python reads.
MISSING_CELLS, MISSING_PER_PRESENT = 10_000_000, 10
# Real data compresses 5 to 50 times. A decompression bomb compresses about 1,000 times.
FREELY_UNPACKED, UNPACKED_PER_PACKED = 256 * MB, 200
XLSX_SIZE = 2048 * MB
XLSX_STRINGS = 256 * MB
XLSX_STYLES = 32 * MB
XLS_SIZE = 128 * MB
XLS_ROWS, XLS_CELLS = 2_000_000, 30_000_000
PARQUET_SIZE = 8192 * MB

# A config.
YAML_SIZE = 4 * MB
YAML_VALUES = 250_000
EXPRESSION_LENGTH = 32_000
EXPRESSION_NODES = 10_000
INSTRUCTION_LENGTH = 4_000
METRIC_QUERY_LENGTH = 100_000

# The dashboard.
REQUEST_BODY = 32 * 1024
REQUEST_HEAD = 64 * 1024
REQUESTS_A_MINUTE = 3_000
KEY_TRIES_A_MINUTE = 20

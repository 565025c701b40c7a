"""Excel workbooks, in both formats."""

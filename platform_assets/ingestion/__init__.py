"""Files into tables. A file's way: `inbox`, `readers`, `validation`, `staging`, `commit`, all led by `loader`."""

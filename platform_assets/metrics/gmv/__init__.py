"""The built-in metric: three CDC feeds, an incremental silver of purchases, and the rules in `sql/`."""

"""From CDC events to daily GMV: `feeds`, `silver`, `checks`, `gold` and its `history`. The rules are in `sql/`."""

"""Which rows are valid. `judge` asks pydantic; `columns` and `sure` reach the same answer faster; `rows` joins them."""

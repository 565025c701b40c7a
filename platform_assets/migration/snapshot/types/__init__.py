"""The canonical forms of types that engines store in different shapes. `canonical` chooses among them."""

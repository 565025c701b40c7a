"""What a load does to its table: the plan, the checks and the audit, the write, and schema evolution."""

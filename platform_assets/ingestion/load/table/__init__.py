"""What a load does to its table: the plan, the audit, the write, and changes to its columns."""

"""The family `structure`: whether the target declares what the source does, by meaning and not by name or spelling.

`sides` lines the two tables up, `ddl` writes what is missing, and `meaning/` compares types, defaults and expressions
across engines. Every other module holds checks.
"""

"""SQL Server, through mssql-python."""

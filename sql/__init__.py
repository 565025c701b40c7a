"""The business rules, one query per file. This file lets the folder ship as `platform_assets.sql`."""

"""A folder of files, on disk or in an object store."""

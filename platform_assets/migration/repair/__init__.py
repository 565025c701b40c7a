"""SQL that would make the target equal to the source. It is written to a file, and never run."""

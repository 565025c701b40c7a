"""What a new project starts from: the files that `init` writes, and the packaged example."""

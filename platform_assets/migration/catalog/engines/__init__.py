"""An inspector for each engine. Each reads the catalog over the connection, and so in the snapshot, of its connector."""

"""An optional language model. It explains and proposes, and whenever it fails the run goes on without it."""

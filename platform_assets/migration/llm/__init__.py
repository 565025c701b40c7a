"""An optional language model. It explains and proposes, and whenever it fails the run goes on without it.

`questions` has what it is asked, `client` calls the providers, and `keywords` reads an instruction with no model.
"""

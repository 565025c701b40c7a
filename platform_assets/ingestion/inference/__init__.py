"""`source infer`: proposes a source from a sample file.

`sample` reads the file, `types` and `grain` guess its model and its key, `envelopes` and `flat_events` handle CDC
files, and `source_file` writes the code and tries it on the sample.
"""

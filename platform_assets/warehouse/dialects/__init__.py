"""One module or package for each kind of warehouse.

To add a warehouse, subclass `Session` here (or `CopyingSession`, for a server with a DB-API driver), and name its URL
scheme in `warehouse/connect.py`. The conformance tests show what it has to do.
"""

"""One module for each kind of file store. `folder` defines the protocol, and `bucket` is shared by the clouds."""

"""Files before and after a load: what has arrived, when it is ready, and where it is archived."""

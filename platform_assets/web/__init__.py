"""The migration dashboard and its API. It reads what runs have stored, and leaves all checking to `validate`."""

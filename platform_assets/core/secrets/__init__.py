"""Variables whose values are kept in a secret manager. Each manager is a module with a `NAME` and a `fetch`."""

"""What `platform-assets dev` runs: `dagster dev`, on a storage that is cheap to poll."""

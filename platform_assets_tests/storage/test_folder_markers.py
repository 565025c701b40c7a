"""Objects that stand for folders are no files of the lake."""

import pytest
from azure.storage.blob import BlobServiceClient

from platform_assets.services.folders import lake_files

DAY = "gold/2026-01-10/data.parquet"


@pytest.mark.parametrize("kind", ["s3", "azure", "gcs"])
def test_the_lake_reads_and_writes_among_folder_markers(home, running, kind):
    store = running(kind)
    bucket = store.new_bucket()
    home.variables(LAKE_PATH=f"{bucket.url}/lake", **store.variables)
    bucket.write(f"lake/{DAY}", b"figures")
    bucket.write("lake/gold/v1.0/empty.notified", b"")
    for marker in ["gold/", "gold/2026-01-10", "gold/2026-01-11", "gold/v1.0", "gold/v2.0_$folder$"]:
        bucket.write(f"lake/{marker}", b"")
    if kind == "azure":  # Azurite has no hierarchical namespace, so this is how one lists a directory.
        service = BlobServiceClient.from_connection_string(store.connection_string(store.direct))
        container = service.get_container_client(bucket.url.rpartition("/")[2])
        container.upload_blob("lake/gold/v3.0", b"", metadata={"Hdi_isfolder": "true"})

    files = lake_files(home.project)
    files.refresh("gold/")
    assert (sorted(files.names("gold")), (files.root / DAY).read_text()) == (
        [DAY, "gold/v1.0/empty.notified"],
        "figures",
    )
    files.put(home.write("new", "more"), "gold/2026-01-11/data.parquet")
    assert bucket.read("lake/gold/2026-01-11/data.parquet") == b"more"

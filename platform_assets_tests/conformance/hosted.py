"""Warehouses that the tests cannot start. Each test makes a database or a dataset beside the one in the URL."""

import uuid
from contextlib import closing, contextmanager

import sqlalchemy as sa


@contextmanager
def sqlserver(url):
    from platform_assets.warehouse.dialects.sqlserver.driver import driver_for

    url, name = sa.make_url(url), f"conformance_{uuid.uuid4().hex}"
    with closing(driver_for(url).connect()) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"create database {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.cursor().execute(f"drop database {name}")


@contextmanager
def bigquery(url):
    from google.cloud.bigquery import Client, Dataset

    url = sa.make_url(url)
    client, dataset = Client(url.host), Dataset(f"{url.host}.conformance_{uuid.uuid4().hex}")
    dataset.location = client.get_dataset(url.database).location
    client.create_dataset(dataset)
    try:
        yield f"bigquery://{url.host}/{dataset.dataset_id}"
    finally:
        client.delete_dataset(dataset, delete_contents=True)


HOSTED = {"sqlserver": sqlserver, "bigquery": bigquery}

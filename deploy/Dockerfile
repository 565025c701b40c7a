# Built from the repository's root. Every service of compose.yaml that runs our code uses this one image.
FROM python:3.11-slim

# SQL Server's driver, in the extra `sqlserver`, loads these.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libltdl7 libkrb5-3 libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml requirements.lock README.md /source/
COPY platform_assets /source/platform_assets
COPY sql /source/sql
ARG EXTRAS=cluster
RUN pip install --no-cache-dir --constraint /source/requirements.lock "/source[${EXTRAS}]" \
    && useradd --create-home platform \
    && install --directory --owner platform /project /dagster

ENV DAGSTER_HOME=/dagster PLATFORM_ASSETS_PROJECT=/project
COPY --chown=platform deploy/dagster.yaml deploy/create_bucket.py workspace.yaml /dagster/
COPY --chown=platform deploy/project /project/
USER platform
WORKDIR /project

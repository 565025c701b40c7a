"""Creates the bucket that LAKE_PATH names, unless it is there."""

import os
from urllib.parse import urlsplit

import boto3

s3, bucket = boto3.client("s3"), urlsplit(os.environ["LAKE_PATH"]).netloc
if bucket not in [each["Name"] for each in s3.list_buckets()["Buckets"]]:
    s3.create_bucket(Bucket=bucket)

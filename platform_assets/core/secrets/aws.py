"""AWS Secrets Manager. A name is the secret's name or its ARN."""

from contextlib import closing

from platform_assets.core import identity
from platform_assets.core.config.deployment import Deployment
from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.secrets.fetching import TIMEOUT_SECONDS, error_for_status, text_of

TITLE = "AWS Secrets Manager"
NAME = r"(arn:[\w-]+:secretsmanager:[\w-]+:\d+:secret:)?[\w/+=.@!-]+"

# The service answers 400 to all of these.
_STATUS = {
    "ResourceNotFoundException": 404,
    "AccessDeniedException": 403,
    "DecryptionFailure": 403,
    "ExpiredTokenException": 403,
    "InvalidSignatureException": 403,
    "UnrecognizedClientException": 403,
    "ThrottlingException": 429,
}


def fetch(name: str, access: Deployment) -> str:
    try:
        from botocore import exceptions
        from botocore.config import Config
    except ImportError:
        raise MissingExtra(TITLE, "aws") from None

    config = Config(connect_timeout=TIMEOUT_SECONDS, read_timeout=TIMEOUT_SECONDS, retries={"total_max_attempts": 2})
    try:
        session = identity.for_aws(access, name.split(":")[3] if name.startswith("arn:") else None)
        endpoint = access.aws_endpoint_url_secrets_manager or access.aws_endpoint_url
        with closing(session.client("secretsmanager", endpoint_url=endpoint, config=config)) as client:
            response = client.get_secret_value(SecretId=name)
    except exceptions.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        raise error_for_status(_STATUS.get(error.response["Error"].get("Code"), status)) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError):
        raise error_for_status(None) from None
    except exceptions.NoRegionError:
        raise ConfigError("no region is set. Set AWS_REGION.") from None
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.ProfileNotFound):
        raise ConfigError(
            "no credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
        ) from None
    return text_of(response.get("SecretString") or response.get("SecretBinary"))

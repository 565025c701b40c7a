"""`serve`."""

import socket
from pathlib import Path

import click

from platform_assets.cli.output import say
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs keys.")
@click.option("--port", default=4173, type=click.IntRange(0, 65535), show_default=True, help="0 takes a free one.")
@click.option("--report-dir", type=_FOLDER, help="Where migration reports are. Default: data/reports.")
@click.option("--config-dir", type=_FOLDER, help="The migration configs to offer. Default: migrations/.")
@click.option("--dagster-url", default="http://127.0.0.1:3000", show_default=True, help="For links to the Dagster UI.")
@click.option("--debug", is_flag=True, help="Log every request.")
@click.pass_obj
def serve(
    folder: Path | None,
    host: str,
    port: int,
    report_dir: Path | None,
    config_dir: Path | None,
    dagster_url: str,
    debug: bool,
) -> None:
    """Start the console, with Files, Metrics and Migrations, and its API."""
    import uvicorn

    from platform_assets.web.app import build_app
    from platform_assets.web.site import Site

    if not dagster_url.startswith(("http://", "https://")):
        raise ConfigError("Give --dagster-url with its scheme, like http://127.0.0.1:3000.")
    if config_dir and not config_dir.is_dir():
        raise ConfigError(f"There is no folder {config_dir}. Check --config-dir.")
    app = build_app(Site(Project.open(folder), host, report_dir, config_dir, dagster_url))
    # Bound here, since uvicorn would exit with a code that means something else to our callers.
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port.") from None
    say(f"The console is at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    # h11 refuses an oversized header as it comes, and httptools would buffer it first.
    config = uvicorn.Config(
        app, http="h11", log_level="debug" if debug else "warning", ws="none", timeout_graceful_shutdown=3
    )
    uvicorn.Server(config).run([listener])

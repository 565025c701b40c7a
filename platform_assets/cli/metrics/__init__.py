"""`metric` and `gmv`. Each command of `gmv` is the same as that of `metric`, for the metric of that name."""

from functools import partial

import click

from platform_assets.cli.metrics import build, explain, show


@click.group()
def metric() -> None:
    """Daily figures from a query over your sources, as defined in metrics/*.yml."""


@click.group()
def gmv() -> None:
    """Daily GMV by subsidiary."""


def _for_gmv(command: click.Command) -> click.Command:
    assert command.callback
    parameters = [each for each in command.params if each.name != "name"]
    return click.Command(
        command.name, callback=partial(command.callback, name="gmv"), params=parameters, help=command.help
    )


for shared in (build.approve, build.rebuild, build.monitor, build.serve, show.history, explain.explain, explain.review):
    metric.add_command(shared)
    gmv.add_command(_for_gmv(shared))
for group, own in ((metric, (build.build, show.show_metric)), (gmv, (build.build_gmv, show.show_gmv))):
    for command in own:
        group.add_command(command)

"""`doctor`."""

import click

from platform_assets.cli.output import BAD_DATA, COULD_NOT_RUN, format_option, say, show


@click.command()
@format_option
@click.pass_context
def doctor(context: click.Context, form: str) -> None:
    """Check the settings, the connections and that the stored data ties out, and say how to fix what does not."""
    from platform_assets.services.doctor import diagnose

    found = list(diagnose(context.obj))
    show(("check", "status", "message"), found, form)
    statuses = {each.status for each in found}
    code = COULD_NOT_RUN if "error" in statuses else BAD_DATA if "fault" in statuses else 0
    if code:
        say("Fix each error and fault above, then run this again.")
    elif "warning" in statuses:
        say("Nothing needs fixing. The warnings are work that waits.")
    else:
        say("Nothing needs fixing.")
    context.exit(code)

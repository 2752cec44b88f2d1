"""`bandwright gather`: each command reads a table and writes one, and has a file."""

import typer

from bandwright.cli.gather import features, interpolate, label, link, next_test, select, sensors

app = typer.Typer(rich_markup_mode=None)
app.command()(label.label)
app.command()(label.stream)
app.command()(label.threshold)
app.command()(link.link)
app.command()(link.attach)
app.command()(select.select)
app.command()(features.features)
app.command()(sensors.sensors)
app.command()(interpolate.interpolate)
app.command()(next_test.next_test)


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Choose what to label, measure or link next."""
    if context.invoked_subcommand is None:
        print(context.get_help())

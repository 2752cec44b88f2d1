"""The `bandwright` command: parse, call, print. Each verb has a file."""

import atexit
import gc
from collections.abc import Sequence
from typing import Annotated

import typer

from bandwright.cli import (
    combine,
    evaluate,
    export,
    gather,
    inspect,
    predict,
    serve,
    simulate,
    train,
)
from bandwright.cli.failures import guarded
from bandwright.cli.terminal import announcing_compilation

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(simulate.simulate)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(predict.predict)
app.command()(serve.serve)
app.command()(export.export)
app.command()(inspect.inspect)
app.command()(combine.combine)
app.add_typer(gather.app, name="gather")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bandwright {version('bandwright')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Contextual bandits, assembled from small parts. Try: bandwright simulate digits"""
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. With no arguments, it owns the process."""
    if arguments is None:
        _spare_the_collector()
    with announcing_compilation():
        return guarded(lambda: app(arguments, prog_name="bandwright", standalone_mode=False))


def _spare_the_collector() -> None:
    """Imports make many objects and no garbage; looking through them is a fifth of a short run."""
    gc.freeze()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

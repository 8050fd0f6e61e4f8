"""The `covertlink` command. Commands import what they need as they run, so help is quick."""

import sys

import typer

from covertlink.services.cli import bench, demo, experiments, live, running, sending, training
from covertlink.services.cli.options import OnceEach

app = typer.Typer(
    help="A testbed for covert semantic communication.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    running.up,
    running.serve,
    running.check,
    running.public_weights,
    sending.send,
    live.live,
    experiments.evaluate,
    experiments.reproduce,
    bench.bench,
    sending.capacity,
):
    app.command(cls=OnceEach)(command)
app.add_typer(training.app, name="train")
app.add_typer(running.key_app, name="key")


def run() -> None:
    try:
        app(prog_name="covertlink")
    except Exception as error:
        from pydantic import ValidationError

        from covertlink.services.client import GatewayError
        from covertlink.shared.errors import InputError, explained, is_out_of_space

        if isinstance(error, ValidationError):
            sys.exit(f"Error: {explained(error.errors())}")
        if is_out_of_space(error):
            sys.exit("Error: The disk is full: free some space.")
        if isinstance(error, InputError | GatewayError | OSError):
            sys.exit(f"Error: {error}")
        raise

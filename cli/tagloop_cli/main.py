"""The `tagloop` command: finds subcommands lazily, and turns mistakes into one line."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from tagloop.errors import TagloopError
from tagloop.terminal import printable

# In the order that `--help` lists them.
COMMANDS = (
    *("replay", "evaluate", "suggest"),
    *("up", "worker", "trainer", "console", "connect"),
    *("import", "export", "restore", "forget", "send", "tail"),
    *("status", "verify", "rebuild", "tags", "audit", "models", "sites", "pair"),
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.exceptions.NoSuchCommand(cmd_name, possibilities=COMMANDS, ctx=ctx)
        module = "tagloop_cli." + ("import_" if cmd_name == "import" else cmd_name)
        command: click.Command = import_module(module).command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tagloop")
def tagloop() -> None:
    """Suggest tags for questions as they are posted, and learn from every confirmation."""


def main() -> None:
    # Batches are too small to gain from threads in BLAS, whose idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting the compiler's many objects at exit would be a quarter of a short command's time.
    atexit.register(gc.freeze)
    try:
        status = tagloop.main(prog_name="tagloop", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), error.exit_code)
    except click.Abort, KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except TagloopError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    sys.exit(status if isinstance(status, int) else 0)


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"tagloop: {printable(message)}", err=True)
    sys.exit(status)

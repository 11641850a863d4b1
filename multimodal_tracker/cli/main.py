"""The `mmt` command."""

from __future__ import annotations

import logging
import os
import sys
from importlib import import_module

import typer

from multimodal_tracker.cli.options import with_flags
from multimodal_tracker.core.errors import TrackerError

# Each is a module of this package, with a function `command`.
COMMANDS = (
    "demo",
    "track",
    "eval",
    "score",
    "label",
    "trax",
    "bag",
    "calibrate",
    "render",
    "train",
    "prepare",
    "export",
    "bench",
    "info",
)

app = typer.Typer(
    help="Follow one object through RGB plus thermal, depth or event frames.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _name in COMMANDS:
    app.command(_name)(with_flags(import_module(f"{__package__}.{_name}").command))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar swaps the stream while it is shown.
        print(f"mmt: {record.getMessage()}", file=sys.stderr)


_NOTICES = _Notices()


def main(arguments: list[str] | None = None) -> None:
    """Run a subcommand and exit. What users can mend is one line, with exit status 1."""
    # We name a bad image or video ourselves.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    logger = logging.getLogger("multimodal_tracker")
    logger.setLevel(logging.INFO)
    logger.addHandler(_NOTICES)
    try:
        app(arguments, prog_name="mmt")
    except (TrackerError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        print("mmt: error:", " ".join(cause.splitlines()), file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        logger.removeHandler(_NOTICES)


if __name__ == "__main__":
    main()

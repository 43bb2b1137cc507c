"""The `prognos` command."""

import gc
import os
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

from prognos.cli.arguments import parser
from prognos.cli.terminal import tell
from prognos.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    try:
        options = vars(
            parser().parse_args(sys.argv[1:] or ["--help"] if arguments is None else arguments)
        )
        from prognos.cli import commands  # Help need not wait for NumPy.

        getattr(commands, options.pop("command"))(started=started, **options)
    except InputError as error:
        tell(f"prognos: {error}")
        return 2
    except MemoryError:
        tell("prognos: there is not enough memory. Use fewer rows or columns, or --jobs 1.")
        return 2
    except BrokenPipeError:  # As when the output is piped into `head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        tell("prognos: interrupted.")
        return 130
    return 0


def program() -> NoReturn:
    """As a process of its own, which need not sift libraries' objects for garbage, nor tidy up."""
    gc.set_threshold(200_000)
    if any(each.startswith("--cluster") for each in sys.argv):
        import logging

        logging.disable()  # A fault gets one message, and none of Dask's tracebacks.
    status = main()
    gc.freeze()
    sys.exit(status)

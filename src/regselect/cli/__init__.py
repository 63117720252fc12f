"""The `regselect` command. Results go to standard output, and progress and errors to standard error."""

import sys
from collections.abc import Sequence

from regselect.errors import RegselectError, on_command_line


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for bad input, 130 after Ctrl-C, 141 if the reader has gone."""
    try:
        from regselect.cli.parser import run  # the slow imports, during which Ctrl-C must work too

        with on_command_line():
            run(argv)
    except RegselectError as error:
        from regselect.display.cells import plain

        print("regselect: error:", "\n".join(map(plain, str(error).split("\n"))), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("regselect: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 141
    return 0

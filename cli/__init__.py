"""The `lithocluster` command. Each verb calls the function of the same name in the Python API.

Core is imported inside functions, so that a verb loads only what it needs, and so that `main` can
limit numpy's threads before numpy is loaded.
"""

from __future__ import annotations

import gc
import glob
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from .. import api
from .parser import build_parser
from .streams import tolerate_any_text

# The arguments that are lists of files
_FILE_LISTS = ("data", "events")


def main() -> NoReturn:
    """Run the command as a process of its own, where process-wide tuning harms nobody."""
    # We thread over blocks ourselves, and the libraries' idle threads would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    tolerate_any_text()
    # Collecting during scikit-learn's import would cost a twentieth of a run.
    gc.set_threshold(500_000)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    status = run(sys.argv[1:], stop)
    # Every file is closed by now, and unloading scipy piece by piece would take a while.
    sys.stderr.flush()
    os._exit(status)


def run(arguments: Sequence[str], stop: threading.Event | None = None) -> int:
    """Run a command line. Return 0 on success, 1 after an error, and 130 if `stop` was set."""
    from ..core.errors import Cancelled, LithoClusterError
    from .terminal import terminal_feedback

    options = vars(build_parser(arguments[0] if arguments else "").parse_args(arguments))
    for name in _FILE_LISTS:
        if isinstance(options.get(name), list):
            options[name] = [file for given in options[name] for file in expand_wildcards(given)]
    verb, data, quiet = options.pop("verb"), options.pop("data"), options.pop("quiet")
    function = api.find_verb(verb)
    if function is None:
        raise LookupError(f"The API has no verb {verb!r}.")
    try:
        with terminal_feedback(verb, quiet, (stop or threading.Event()).is_set) as feedback:
            result = function(data or None, **options, feedback=feedback)
    except LithoClusterError as error:
        print(f"lithocluster: {error}", file=sys.stderr)
        return 130 if isinstance(error, Cancelled) else 1
    if verb.startswith("choosek"):
        print(result.clusters, flush=True)
    return 0


def expand_wildcards(name: str) -> list[str]:
    """Return the files that * and ? match, in order of name, as Windows' shells leave that to us.

    A name that matches nothing stays as it is: it may be an address, or its reader will refuse it.
    """
    # Brackets are common in the names of folders, and are no wildcards on Windows.
    pattern = name.replace("[", "[[]")
    matches = [] if os.path.lexists(name) else glob.glob(pattern)  # noqa: PTH207
    return sorted(matches, key=str.casefold) or [name]

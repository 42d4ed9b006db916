# SPDX-License-Identifier: GPL-2.0
"""Assemble, build and boot the series."""

import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

TOP = Path(__file__).resolve().parents[2]


class Failure(Exception):
    """Something that the user can put right; the text says what."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def program(main: Callable[[], int | None], failed: int = 1) -> NoReturn:
    """Run main(), and turn what the user can mend into a message."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        say(f"error: {error}")
        sys.exit(failed)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)

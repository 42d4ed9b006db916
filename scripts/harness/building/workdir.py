# SPDX-License-Identifier: GPL-2.0
"""Trees for incremental builds.

Stock, the series and every checkout take turns in one tree per component, so
each build compiles only what differs from the last. The tree is hard links to
the pristine source: a file in it is replaced, and never written to.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import Failure, cache, host, step
from ..files import Files, read, write


@contextmanager
def prepared(kind: str, key: object, source: Path,
             overlay: Files) -> Iterator[Path]:
    """Lock a folder whose src/ is the source with the overlay on top."""
    host.require(host.BUILD)
    name = f"{kind}-{cache.digest((key, source.name))}"
    home = cache.folder("work") / name
    tree = home / "src"
    # Absent while a build runs, so that one that is killed, or fills the
    # disk, and may have left half a file behind, is not built upon.
    record = home / "overlay.json"
    with cache.lock(name):
        if record.exists():
            previous = json.loads(record.read_text())
            record.unlink()
        else:
            previous = []
            cache.remove(home)
            home.mkdir()
            step.output("cp", "-al", source, tree)
        for path in {*previous, *overlay}:
            wanted = overlay.get(path) or read(source / path)
            if wanted != read(tree / path):
                write(tree / path, wanted)

        def keep() -> None:
            (home / "new.json").write_text(json.dumps(list(overlay)))
            (home / "new.json").rename(record)

        try:
            yield home
        except (Failure, KeyboardInterrupt) as error:
            if not isinstance(error, step.DiskFull):
                keep()
            raise
        keep()

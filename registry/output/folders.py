"""Writing a folder of files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from registry.errors import RegistryError


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft, whose files move to the new or empty `folder` if the block ends well."""
    existed = folder.exists()
    # An existing folder stays, since it may be the working directory or a mount point.
    draft = (folder if existed else folder.parent) / f".unfinished-{secrets.token_hex(8)}"
    try:
        # Files of an earlier run would pass for a part of this one.
        if existed and (not folder.is_dir() or any(folder.iterdir())):
            raise RegistryError(f"{folder} is not an empty folder. Give a new one.")
        draft.mkdir(parents=True)
        yield draft
        if existed:
            for file in list(draft.iterdir()):
                file.rename(folder / file.name)
        else:
            draft.rename(folder)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise RegistryError(f"Cannot write {folder}: {cause}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)

"""`open`."""

import os
from pathlib import Path

from motorlearn.errors import InputError, require_extra
from motorlearn.trials import names_dataset


def open(path: str | os.PathLike[str] = ".", *, browser: bool = True) -> None:
    """Serve a page on which to read, inspect and analyse a study, until Ctrl-C.

    It prints its address, which holds a key. Only this machine can reach it.

    Args:
        path: A folder; or a data file or a study file, whose folder is then opened; or the name
            of a public study, which is opened in the working folder. The page reads and writes
            nothing outside that folder.
        browser: False only prints the address.
    """
    given = Path(path)
    if given.is_dir():
        root, first = given, None
    elif given.is_file() or ("*" in given.name and given.parent.is_dir()):
        root, first = given.parent, given.name
    elif names_dataset(path):
        root, first = Path(), given.as_posix()
    else:
        raise InputError(f"{path}: there is no such file, folder or public study.")
    require_extra("page", "nicegui", "The page")
    from motorlearn.browser.folder import Folder
    from motorlearn.browser.server import serve

    serve(Folder(root.resolve(), first), browser)

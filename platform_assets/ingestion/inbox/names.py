"""Which names in the inbox or in a zip are no data, and which cannot be used as a path."""

import os
import re
from fnmatch import translate

# This is the most that a file system allows. An object's name can be longer.
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 900  # S3 allows 1,024, and the archive's own path needs some.

_NO_DATA = (
    # Editors' lock files, and the names under which browsers and transfer tools write until they are done.
    *(".*", "~*", "*~", "thumbs.db", "desktop.ini"),
    *(
        f"*.{end}"
        for end in ("tmp", "temp", "part", "partial", "filepart", "crdownload", "download", "uploading", "swp")
    ),
    # What Spark, Hadoop and macOS write beside the data.
    *("_success", "_temporary", "_committed_*", "_started_*", "_metadata", "_common_metadata", "*_$folder$"),
    *("*._copying_", "__macosx", "lost+found"),
)
_HIDDEN = re.compile("|".join(map(translate, _NO_DATA)), re.IGNORECASE)


def is_hidden(name: str) -> bool:
    """Whether a file or folder of this name is passed over without a report."""
    return name not in (".", "..") and bool(_HIDDEN.match(name))


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def archived_path(path: str) -> str:
    """A zip is archived under its own name, so its members' folder needs another."""
    return re.sub(r"\.(zip)/", r"_\1/", path, flags=re.IGNORECASE)


def printable_name(name: str) -> str:
    """The file system's name may not be valid text."""
    return os.fsencode(name).decode(errors="backslashreplace")


def why_unusable(path: str) -> str | None:
    """Says why no file can be read from this path and archived under it, if none can."""
    names = os.fsencode(path).split(b"/")
    if path.endswith("/"):
        return "is a link to a folder, or a folder that may not be read, so it was not entered. Move its files"
    if max(map(len, names)) > MAX_NAME_BYTES or "\0" in path:
        return f"has a name that no disk can hold: over {MAX_NAME_BYTES} bytes, or with a NUL. Rename it"
    if len(os.fsencode(path)) > MAX_PATH_BYTES:
        return f"has a path of over {MAX_PATH_BYTES} bytes. Shorten it"
    if {b"", b".", b".."} & set(names):
        return "has a path with an empty name, `.` or `..` in it. Rename it"
    return None

"""A board's filesystem, through the raw REPL. Whatever is written is read back."""

import base64
import hashlib

from ibi_tools._cache import Files
from ibi_tools._paths import program
from ibi_tools._repl import Repl, garbled
from ibi_tools._text import printable
from ibi_tools.errors import LinkError

# The board compiles each piece, which takes about four times this much of its heap.
_CHUNK = 3072


class BoardFiles:
    """Paths are absolute. It lasts until the board's next reset."""

    def __init__(self, repl: Repl, port: str) -> None:
        self._repl, self._port = repl, port
        repl.run(program("installer/files"))

    def differences(self, files: Files, *under: str) -> tuple[Files, list[str]]:
        """Those of `files` that are absent or differ, and what else lies at the paths `under`."""
        held = self._repl.facts(f"show(*{under!r})")
        lacking = {
            path: data
            for path, data in files.items()
            if held.get(path) not in (f"sha256:{hashlib.sha256(data).hexdigest()}", data.hex())
        }
        others = [
            path
            for path in held
            if any(f"{path}/".startswith(f"{top}/") for top in under)  # not a program's own print
            and not any(f"{wanted}/".startswith(f"{path}/") for wanted in files)
        ]
        return lacking, others

    def write(self, files: Files) -> None:
        """Write in place: only for files that nothing uses yet."""
        for path, data in files.items():
            for at in range(0, len(data) or 1, _CHUNK):
                piece = base64.b64encode(data[at : at + _CHUNK])
                opening = f"f = create({path!r})\n" if at == 0 else ""
                closing = "\nf.close()" if at + _CHUNK >= len(data) else ""
                self._repl.run(f"{opening}f.write(binascii.a2b_base64({piece!r})){closing}")
        if files and (wrong := self.differences(files, *files)[0]):
            raise LinkError(
                f"{printable(min(wrong))} on {self._port} differs from what was sent. Check the "
                "cable and run the command again. If this recurs, the board's flash is failing."
            )

    def replace(self, files: Files) -> None:
        """Give each file its new contents by one rename, in order."""
        self.write({f"{path}.new": data for path, data in files.items()})
        for path in files:
            self._repl.run(f"rename({path + '.new'!r}, {path!r})")

    def remove(self, *paths: str) -> None:
        """Files or whole folders, if they exist."""
        if paths:
            self._repl.run(f"remove(*{paths!r})")

    def room(self, path: str) -> tuple[int, int] | None:
        """(bytes in a block, free blocks), if the board can tell."""
        said = self._repl.facts(f"room({path!r})")
        try:
            block, free = int(said.get("block", 0)), int(said.get("free", 0))
        except ValueError:
            raise garbled() from None
        return (block, free) if block > 0 else None

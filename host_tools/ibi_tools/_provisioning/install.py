"""Put our code on a board that lacks it or has an older release, all or nothing."""

import contextlib
from collections.abc import Iterable
from typing import Literal

from ibi_tools._base.paths import program
from ibi_tools._base.process import say
from ibi_tools._base.text import printable
from ibi_tools._build import installed, payload
from ibi_tools._build.cache import Files
from ibi_tools._build.native import NATIVE, SYMMETRIC
from ibi_tools._provisioning.board_files import SPARE_BLOCKS, BoardFiles, blocks_for
from ibi_tools._provisioning.lib_folder import (
    EXTRAS,
    MODULES,
    SLOTS,
    SWITCH_FILE,
    Switch,
    bridge,
    stub,
)
from ibi_tools._provisioning.self_test import how_to_get, self_test
from ibi_tools._provisioning.survey import BUILT_IN, survey
from ibi_tools._transport.repl import BoardError, Repl
from ibi_tools.errors import InputError, LinkError
from lib_ibi import _release

Code = Literal["built-in", "installed", "upgraded", "unchanged", "kept"]

_LEAN_SPARE_BLOCKS = 1  # for the key: the rest are short


class _Full(InputError):
    short = 0  # KiB


class Installer:
    """`prepare` leaves tested code loaded on the board; only `commit` puts it in force.

    With `sessions`, their code comes too if it can. Otherwise `no_sessions` says why not. With
    None, it comes only to a board that has it.
    """

    def __init__(self, repl: Repl, port: str, *, sessions: bool | None = True) -> None:
        self._repl, self._port = repl, port
        self.board = board = survey(repl, port)
        self._newer = bool(board.switch and board.switch.release > _release.RELEASE)
        self._tested = [name for name in board.extras if name != SYMMETRIC]
        self._modules = self._ours([*MODULES, *self._tested])
        self._has_symmetric = SYMMETRIC in (*board.provided, *board.extras)
        self._wants_sessions = self._has_symmetric if sessions is None else sessions
        self._sessions = False  # whether the code that was placed last has them
        self.no_sessions: str | None = None
        self._files: BoardFiles | None = None
        self._next: Switch | None = None
        self._copied = False
        self._any_file = ""  # at the top of the slot
        self.small = bool(board.switch and board.switch.small and NATIVE not in board.provided)

    @property
    def lean(self) -> bool:
        """Whether the code is only what identification needs, for want of room."""
        switch = self._next or (self.board.switch if self._newer else None)
        return bool(switch and switch.lean)

    def check(self) -> None:
        """Raise what would stop a first install, as far as that shows without writing."""
        if self._modules and not self.board.switch:
            code = self._code(lean=False, sessions=False)
            self._require_room(self._differences(code, SLOTS[0])[0], lean=False)

    def prepare(self, small: bool | None) -> None:
        """With `small` None, a board keeps its kind of module, or gets the fastest that fits."""
        choice = NATIVE in self._modules
        if choice and small is not None:
            self.small = small
        elif small is not None and small != self.small:
            raise InputError(
                f"{self._port} has a {NATIVE} that this ibi does not replace.",
                "Leave out --small and --no-small.",
            )
        try:
            self._try()
        except BoardError as error:
            if not (error.out_of_memory and choice and small is None and not self.small):
                raise
            self._reset()  # an ESP32 frees native code only at a reset
            self.small = True
            self._try()

    def include(self, extras: Iterable[str]) -> bool:
        """After `prepare`, add and test further native modules. True if that loaded code anew."""
        if not (new := [name for name in extras if name not in (*self._tested, SYMMETRIC)]):
            return False
        self._tested += new
        self._modules += self._ours(new)
        self.prepare(None)
        return True

    def commit(self) -> Code:
        if not self._next:
            origins = {self.board.provided.get(name) for name in MODULES}
            return "built-in" if origins == {BUILT_IN} else "kept"
        # The switch goes last: until then the old code is in force, or none.
        held, files = self.board.switch, self._filesystem()
        stubs = {self._path(f"{name}.py"): stub(name) for name in self._placed(self._sessions)}
        switch = {self._path(SWITCH_FILE): self._next.text(self.board.lib)}
        if held and held.needs_other_stubs:
            self._put({self._path(f"{name}.py"): bridge(name) for name in self._modules} | switch)
        changed = self._put(stubs | switch)
        if not self._sessions:
            changed |= self._take_out_sessions(self._next)
        half_written = [f"{name}.py.new" for name in MODULES + EXTRAS] + [f"{SWITCH_FILE}.new"]
        files.remove(*map(self._path, [_other(self._next.slot), *half_written]))
        if not changed:
            return "unchanged"
        return "upgraded" if held else "installed"

    def _take_out_sessions(self, switch: Switch) -> bool:
        """Of the folder in force, which needs no room."""
        if SYMMETRIC in self.board.extras:
            self._filesystem().remove(self._path(f"{SYMMETRIC}.py"))
        lacking, others = self._differences(
            self._code(lean=switch.lean, sessions=False), switch.slot
        )
        self._filesystem().remove(*others)
        return self._put(lacking) or bool(others)

    def settle(self, top: str) -> None:
        """After the last write, make our folders and the key's quick to search."""
        assert self._next
        paths = [f"{top.rstrip('/')}/ibi.key.new", self._path(f"{SWITCH_FILE}.new")]
        with contextlib.suppress(BoardError):  # such as a full filesystem: it only saves time
            self._repl.run(program("installer/settle"))
            for path in paths:  # names that are swept, should the power fail
                self._repl.run(f"settle_beside({path!r})")
            for name in [self._any_file] + [installed.SESSION_SIGN] * self._own_sessions:
                self._repl.run(f"settle({self._path(f'{self._next.slot}/{name}')!r})")

    @property
    def _own_sessions(self) -> bool:
        return self._sessions and "ibi_agent" in self._modules

    def _put(self, wanted: Files) -> bool:
        files = self._filesystem()
        lacking, _ = files.differences(wanted, *wanted)
        files.stage(lacking)
        self._copied = False  # from here on the new folder may be in force
        files.replace(lacking)
        return bool(lacking)

    def drop(self, extras: Iterable[str]) -> None:
        """After `commit`, delete these native modules, if they are ours."""
        for name in extras:
            if self._next and name in self._modules:
                paths = f"{name}.py", f"{self._next.slot}/{name}.mpy"
                BoardFiles(self._repl, self._port).remove(*map(self._path, paths))

    def abandon(self) -> None:
        """Take back what `prepare` copied."""
        if self._next and self._copied:
            with contextlib.suppress(LinkError):
                self._reset()  # which also closes a file that was being written
                self._filesystem().remove(self._path(self._next.slot))

    def _ours(self, modules: Iterable[str]) -> list[str]:
        return [] if self._newer else [m for m in modules if m not in self.board.provided]

    def _try(self) -> None:
        self.no_sessions = self._obstacle() if self._wants_sessions else None
        self._sessions = self._wants_sessions and not self.no_sessions
        folder = self._place_what_fits() if self._placed(self._sessions) else None
        self._files = None  # the board is reset
        tested = self._tested + [SYMMETRIC] * self._sessions
        self.no_sessions = self_test(self._repl, self.board, tested, folder) or self.no_sessions

    def _obstacle(self) -> str | None:
        """To `symmetric`, which we add only to bytecode of our own."""
        if self._has_symmetric:
            return None
        if set(installed.PACKAGES) <= set(self._modules):
            with contextlib.suppress(InputError):
                self.board.architecture()
                return None
        return how_to_get(self.board, f"the module {SYMMETRIC}")

    def _placed(self, sessions: bool) -> list[str]:
        return self._modules + self._ours([SYMMETRIC] * sessions)

    def _place_what_fits(self) -> str:
        """Never less than the board has, which its program may need."""
        held = self.board.switch
        if self._sessions:
            try:
                return self._place(lean=False)
            except _Full as full:
                sign = held and self._path(f"{held.slot}/{installed.SESSION_SIGN}")
                if sign and not self._filesystem().count_absent([sign]):
                    raise
                self._sessions = False
                self.no_sessions = (
                    f"its filesystem needs {full.short} KiB more for their code. Delete files on "
                    "the board, and run this again."
                )
        try:
            return self._place(lean=False)
        except _Full:
            if not (self.small and self._modules == [*MODULES] and (not held or held.lean)):
                raise
            return self._place(lean=True)

    def _is_in(self, code: Files, slot: str) -> bool:
        """But for the session code, if `commit` is to take that out."""
        lacking, others = self._differences(code, slot)
        spared = () if self._sessions else installed.SESSION_FILES
        return {*lacking, *others} <= {self._path(f"{slot}/{name}") for name in spared}

    def _place(self, *, lean: bool) -> str:
        """The folder that holds the code, after copying it there if need be."""
        code, held = self._code(lean=lean, sessions=self._sessions), self.board.switch
        self._copied = not held or not self._is_in(code, held.slot)
        slot = SLOTS[0] if not held else _other(held.slot) if self._copied else held.slot
        self._any_file = min(name for name in code if "/" not in name)
        self._next = Switch(_release.RELEASE, slot, self.small, lean)
        if self._copied:
            self._copy(code, slot, lean=lean)
        return self._path(slot)

    def _code(self, *, lean: bool, sessions: bool) -> Files:
        self.board.require_bytecode()
        files: Files = {}
        if NATIVE in self._modules:
            files |= payload.native(self.board.architecture(), small=self.small)
        for name in set(EXTRAS) & set(self._placed(sessions)):
            files |= payload.native(self.board.architecture(), module=name)
        return files | installed.bytecode(self._placed(sessions), lean=lean, sessions=sessions)

    def _differences(self, code: Files, slot: str) -> tuple[Files, list[str]]:
        placed = {self._path(f"{slot}/{name}"): data for name, data in code.items()}
        return self._filesystem().differences(placed, self._path(slot))

    def _copy(self, code: Files, slot: str, *, lean: bool) -> None:
        """Files that an interrupted run left whole are not sent again."""
        files = self._filesystem()
        lacking, others = self._differences(code, slot)
        files.remove(*others, *lacking)
        self._require_room(lacking, lean=lean)
        if lacking:
            say(f"Copying {sum(map(len, lacking.values())) // 1024 + 1} KiB to {self._port}")
        files.write(lacking)

    def _require_room(self, lacking: Files, *, lean: bool) -> None:
        files = self._filesystem()
        if not (room := files.room(self.board.lib)):
            return
        block, free = room
        needed = blocks_for(map(len, lacking.values()), block)  # and two for each folder
        folders = {path.rpartition("/")[0] for path in lacking} | {self.board.lib or "/"}
        needed += 2 * files.count_absent(folders) + (_LEAN_SPARE_BLOCKS if lean else SPARE_BLOCKS)
        if free >= needed:
            return
        beside, advice = "", "Delete files on the board, and run the command again."
        if held := self.board.switch:
            beside = " beside the old, which stays in force"
            advice += f" Deleting {printable(self._path(held.slot))} too keeps the key."
        elif not self.small and self._modules == [*MODULES]:
            advice += " For identification alone, --small needs under half as much."
        full = _Full(
            f"The filesystem of {self._port} is full: it has {free * block // 1024} KiB free, and "
            f"the code needs {needed * block // 1024} KiB{beside}.",
            advice,
        )
        full.short = -(-(needed - free) * block // 1024)
        raise full

    def _filesystem(self) -> BoardFiles:
        self._files = self._files or BoardFiles(self._repl, self._port)
        return self._files

    def _reset(self) -> None:
        self._files = None
        self._repl.enter()

    def _path(self, name: str) -> str:
        return f"{self.board.lib}/{name}"


def _other(slot: str) -> str:
    return SLOTS[slot == SLOTS[0]]

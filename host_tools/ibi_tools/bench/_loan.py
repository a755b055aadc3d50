"""A board that is borrowed for a benchmark, and given back as it was."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from ibi_tools._build.native import SYMMETRIC
from ibi_tools._provisioning.install import Installer
from ibi_tools._transport.checked_repl import CheckedRepl
from ibi_tools._transport.port import Port
from ibi_tools._transport.repl import BoardError, Repl
from ibi_tools.bench import _home, _provenance, _target
from ibi_tools.errors import IbiError, InputError, LinkError

STEP_SECONDS = 1200  # a batch of 1,000 is one step
_ANSWER_SECONDS = 20  # for a board to show that it is there
_CHOOSE = "Choose operations with --only, as in --only '*_mult' --only '*/rs-compact'."


class Stuck(LinkError):
    """Only a reset will bring the board back, so nothing can be tidied."""


@dataclass
class Loan:
    port: Port
    repl: Repl = field(init=False)
    home: str = ""  # a folder to remove
    hz: int = 0  # a clock rate to put back, which a soft reset would not

    def __post_init__(self) -> None:
        self.repl = Repl(self.port, STEP_SECONDS)


@contextlib.contextmanager
def borrowed(port: Port) -> Iterator[Loan]:
    """The board's program is stopped for the block, and started again."""
    brief, loan, stuck = Repl(port, _ANSWER_SECONDS), Loan(port), False
    brief.enter()
    try:
        yield loan
    except Stuck:
        stuck = True
        raise
    finally:
        if not stuck:
            with contextlib.suppress(IbiError):
                _give_back(brief, loan)


def _give_back(repl: Repl, loan: Loan) -> None:
    if loan.home or loan.hz:
        repl.enter()
    with contextlib.suppress(InputError, BoardError):
        if loan.hz and _target.clock(repl) != loan.hz:
            _target.set_clock(repl, loan.hz)
        if loan.home:
            _home.fill(repl, loan.port.name, loan.home, ())
            _home.settle(repl, loan.home)
    repl.interrupt()
    repl.restart()


def install_code(port: Port, modules: set[str]) -> _provenance.Build:
    repl = CheckedRepl(port, STEP_SECONDS)
    repl.enter()
    installer = Installer(repl, port.name, sessions=SYMMETRIC in modules or None)
    try:
        installer.prepare(None)
        installer.include(sorted(modules))
        if SYMMETRIC in modules and installer.no_sessions:
            raise InputError(f"{port.name} cannot hold sessions: {installer.no_sessions}", _CHOOSE)
        return _provenance.of_installed(installer, installer.commit() == "kept")
    except (InputError, BoardError) as error:
        installer.abandon()
        if isinstance(error, BoardError) and error.out_of_memory and modules:
            raise InputError(
                f"{port.name} has too little free RAM for {' and '.join(sorted(modules))}.",
                _CHOOSE,
            ) from None
        raise

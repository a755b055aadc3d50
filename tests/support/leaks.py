"""The constant-time check, on machine code."""

from ibi_tools.lab._profile import Profiler
from ibi_tools.lab._recorder import Access, Block


def first_difference(a, b):
    pairs = enumerate(zip(a, b, strict=False))
    return next((index for index, (x, y) in pairs if x != y), min(len(a), len(b)) - 1)


def leaks(machine, function, calls):
    """For each way in which the secrets show, where they first do."""
    first, found = machine.call(function, *calls[0]), {}
    Profiler(machine).cost(first)  # refuses any instruction whose time depends on its operands
    for arguments in calls[1:]:
        run = machine.call(function, *arguments)
        if run.blocks != first.blocks:
            block = Block.of(run.blocks[first_difference(run.blocks, first.blocks) - 1])
            found.setdefault("branch", f"after {machine.program.describe(block.address)}")
        elif run.accesses != first.accesses:
            access = Access.of(run.accesses[first_difference(run.accesses, first.accesses)])
            found.setdefault("address", machine.program.describe(access.address))
        if run.residue != first.residue:
            depth = max(len(run.residue), len(first.residue))
            ours, theirs = (r.residue.rjust(depth, b"\xa5") for r in (run, first))
            found.setdefault("stack", f"at sp-{depth - first_difference(ours, theirs)}")
    return found

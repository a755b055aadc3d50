import pytest

from ibi_tools.errors import InputError
from ibi_tools.lab._tables import refresh, tables


def marked(name, body=""):
    return f"<!-- cycles: {name} -->\n{body}<!-- /cycles -->"


def test_only_what_is_between_the_markers_is_rewritten(reports):
    page = refresh(f"Before\n{marked('comparison', 'stale')}\nAfter\n", reports)
    assert page == f"Before\n{marked('comparison', tables(reports)['comparison'])}\nAfter\n"
    assert f"| {reports.default['m33']['operations']['base_mult']['cycles']:,} (" in page


def test_a_wrong_marker_is_refused_before_prose_is_lost(reports):
    with pytest.raises(InputError, match="no table 'm4'"):
        refresh(marked("m4"), reports)
    with pytest.raises(InputError, match="has no end"):
        refresh(f"<!-- cycles: m33 -->\nProse\n{marked('rv32')}", reports)

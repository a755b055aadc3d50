"""Verify signatures and streams of signed readings, and run ESEM's helpers."""

from ibi_tools.signing._helper import Helper
from ibi_tools.signing._seeds import write_helper_files
from ibi_tools.signing._stream import readings
from ibi_tools.signing._verdicts import Signed, verify_signature

__all__ = ["Helper", "Signed", "readings", "verify_signature", "write_helper_files"]

"""Energy from a meter's trace, and battery life. Only `trace` needs the `lab` extra."""

from ibi_tools.energy._battery import PRESETS, Battery, battery
from ibi_tools.energy._result import Trace, Window
from ibi_tools.energy._trace import trace

__all__ = ["PRESETS", "Battery", "Trace", "Window", "battery", "trace"]

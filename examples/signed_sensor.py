"""A Pico that signs each reading of its temperature, and still proves who it is.

Provision the board with --sign, copy this file to it as main.py, and run `ibi readings`.
"""

import time

from machine import ADC

from ibi_agent.signing import Sensor

thermometer = ADC(4)  # inside the RP2040
sensor = Sensor()

while True:
    volts = thermometer.read_u16() * 3.3 / 65535
    sensor.send(f"{27 - (volts - 0.706) / 0.001721:.1f} C")
    for _ in range(10):
        sensor.poll()  # a verifier that comes late asks for the stream's header
        time.sleep_ms(20)

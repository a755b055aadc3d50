"""A Pico that keeps sampling its temperature while it proves who it is.

Provision the board, copy this file to it as main.py, and run `ibi verify`.
"""

import time

from machine import ADC

import ibi_agent

PERIOD_MS = 100

thermometer = ADC(4)  # inside the RP2040
agent = ibi_agent.Agent()
if agent.problem:
    print("cannot identify:", agent.problem)

due = time.ticks_ms()
while True:
    agent.poll()  # never waits for input
    if time.ticks_diff(time.ticks_ms(), due) >= 0:
        due = time.ticks_add(due, PERIOD_MS)
        volts = thermometer.read_u16() * 3.3 / 65535
        print(f"temperature {27 - (volts - 0.706) / 0.001721:.1f}")  # verifiers skip this line
    time.sleep_ms(5)

// A Raspberry Pi Pico, with its USB console on standard input and output.
// Usage: node main.mjs FIRMWARE.uf2 RP2040JS_FOLDER BOOT_ROM, in a folder as docs/boards.md says.
import fs from "node:fs";
import { createRequire } from "node:module";

import { Fault, advance, makeChip } from "./chip.mjs";
import { Flash, connectFlash } from "./flash.mjs";
import { Power, PowerCut } from "./power.mjs";

const POWER_CUT_STATUS = 75;
const MAX_EDGES = 100_000;
// Between turns the host's input and output are served.
const STEPS_PER_TURN = 20_000;
const CYCLES_PER_TURN = 250_000;
// An idle board's clock keeps pace with the host's. It may run this far ahead, so that the
// microseconds of a USB transfer do not each cost a sleep.
const LEAD_NS = 2e6;
// USB starts only after boot.py, which may never end.
const LATEST_READY_NS = 1e9;

const [firmware, library, rom] = process.argv.slice(2);
const rp2040js = createRequire(import.meta.url)(`${library}/dist/cjs/index.js`);

const chip = makeChip(rp2040js, fs.readFileSync(rom), "random");
const { core, clock } = chip;
const power = new Power("flash-operations", Number(fs.readFileSync("cut-power-at", "ascii")));
const flash = new Flash(chip.flash, "flash", fs.readFileSync("unique-id"), power);
flash.loadUf2(fs.readFileSync(firmware));
connectFlash(chip, flash);
core.PC = 0x10000000; // the second-stage loader

const edges = fs.openSync("pin-edges", "a");
let edgesLeft = MAX_EDGES;
chip.gpio.forEach((pin, number) =>
  pin.addListener((state, before) => {
    const [high, wasHigh] = [state, before].map((s) => s === rp2040js.GPIOPinState.High);
    if (high !== wasHigh && edgesLeft-- > 0) {
      fs.writeSync(edges, `${number} ${Number(high)} ${clock.nanos} ${core.cycles}\n`);
    }
  }),
);

let resetting = false;
chip.peripherals[0x40058].onWatchdogTrigger = () => (resetting = true);

let connected = false;
let announced = false;
let input = Buffer.alloc(0);
const output = [];
const usb = new rp2040js.USBCDC(chip.usbCtrl);
usb.onDeviceConnected = () => (connected = true);
usb.onSerialData = (bytes) => output.push(Buffer.from(bytes));

let idleNs = LEAD_NS; // how far an idle board's clock may advance before the host sleeps
let wake = null;

process.stdin.on("end", () => process.exit(1));
process.stdin.on("data", (bytes) => {
  input = Buffer.concat([input, bytes]);
  process.stdin.pause();
  wake?.();
});

function feedUsb() {
  let sent = 0;
  while (connected && sent < input.length && !usb.txFIFO.full) {
    usb.sendSerialByte(input[sent++]);
  }
  input = input.subarray(sent);
  if (input.length === 0) {
    process.stdin.resume();
  }
}

function rest() {
  const ns = clock.nextAlarm ? Math.min(clock.nanosToNextAlarm, idleNs) : idleNs;
  idleNs -= ns;
  clock.tick(ns);
}

// Returns whether the board is idle and has caught up with the host's clock.
function execute() {
  let cyclesLeft = CYCLES_PER_TURN;
  for (let step = 0; step < STEPS_PER_TURN && cyclesLeft > 0 && !resetting; step++) {
    if (!core.waiting) {
      cyclesLeft -= advance(chip, cyclesLeft);
    } else if (idleNs > 0) {
      rest();
    } else {
      return true;
    }
  }
  return false;
}

async function sleep() {
  const start = performance.now();
  const ms = clock.nextAlarm ? clock.nanosToNextAlarm / 1e6 : 1000;
  await new Promise((resolve) => {
    const timer = setTimeout(() => wake(), Math.min(Math.ceil(ms), 1000));
    wake = () => {
      clearTimeout(timer);
      wake = null;
      resolve();
    };
  });
  idleNs += Math.round((performance.now() - start) * 1e6);
  rest();
  idleNs = Math.min(idleNs, LEAD_NS);
}

try {
  while (!resetting) {
    const waiting = input.length;
    feedUsb();
    if (input.length < waiting) {
      idleNs = LEAD_NS;
    }
    const idle = execute();
    if (output.length) {
      process.stdout.write(Buffer.concat(output.splice(0)));
    }
    if (!announced && (connected || clock.nanos > LATEST_READY_NS)) {
      announced = true;
      console.error("ready");
    }
    const deliverable = connected && input.length && !usb.txFIFO.full;
    await (idle && !deliverable ? sleep() : new Promise(setImmediate));
  }
  process.stdout.write("", () => process.exit(0));
} catch (error) {
  if (error instanceof PowerCut) {
    process.exit(POWER_CUT_STATUS);
  }
  console.error(error instanceof Fault ? error.message : error);
  process.exit(1);
}

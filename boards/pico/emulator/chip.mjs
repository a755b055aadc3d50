// rp2040js's RP2040, made to stop where the chip would fault, and given a random bit.
import fs from "node:fs";

const ROSC = { base: 0x40060, randomBit: 0x1c };
const SYSINFO = { base: 0x40000, gitRef: 0x40 };

const hex = (value) => `0x${(value >>> 0).toString(16).padStart(8, "0")}`;

export class Fault extends Error {}

export function makeChip({ RP2040 }, rom, randomPath) {
  class StrictRP2040 extends RP2040 {
    fault(what) {
      throw new Fault(`HardFault: ${what}, near PC ${hex(this.core.PC)}`);
    }
    unaligned(address) {
      this.fault(`unaligned access to ${hex(address)}`);
    }
    readUint32(address) {
      return address & 3 ? this.unaligned(address) : super.readUint32(address);
    }
    readUint16(address) {
      return address & 1 ? this.unaligned(address) : super.readUint16(address);
    }
    writeUint32(address, value) {
      return address & 3 ? this.unaligned(address) : super.writeUint32(address, value);
    }
    writeUint16(address, value) {
      return address & 1 ? this.unaligned(address) : super.writeUint16(address, value);
    }
  }

  const chip = new StrictRP2040();
  chip.loadBootrom(new Uint32Array(Uint8Array.from(rom).buffer));
  chip.onBreak = () => chip.fault("a breakpoint or an undefined instruction");
  const ignore = () => {};
  // Most warnings are about registers that rp2040js leaves out and MicroPython can do without.
  const warn = (source, message) => {
    if (source === "CortexM0Core" && message.includes("Instruction at")) {
      chip.fault("an instruction that the Cortex-M0+ does not have");
    }
  };
  chip.logger = { debug: ignore, info: ignore, warn, error: ignore };

  // Silicon has its revision here. Zero tells `ibi bench` that the same firmware is emulated.
  const sysinfo = chip.peripherals[SYSINFO.base];
  const readSysinfo = sysinfo.readUint32.bind(sysinfo);
  sysinfo.readUint32 = (offset) => (offset === SYSINFO.gitRef ? 0 : readSysinfo(offset));

  const nextBit = bitsOf(randomPath);
  chip.peripherals[ROSC.base].readUint32 = (offset) =>
    offset === ROSC.randomBit ? nextBit() : 0xffffffff;
  return chip;
}

function bitsOf(path) {
  const file = fs.openSync(path, "r");
  const pool = Buffer.alloc(4096);
  let used = 0;
  return () => {
    if (used % pool.length === 0) {
      fs.readSync(file, pool);
    }
    return pool[used++ % pool.length] & 1;
  };
}

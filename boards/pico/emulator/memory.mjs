// ROM, flash and RAM in one buffer, which rp2040js and the interpreter share.

const ROM_BYTES = 16 << 10;
const FLASH_BASE = 0x10000000;
const FLASH_BYTES = 16 << 20;
const RAM_BASE = 0x20000000;
const RAM_BYTES = 264 << 10;

// Breakpoints surround each memory, further than a short branch reaches. So the interpreter needs
// no check on each fetch: code that strays outside meets one, and is handed to rp2040js.
const MOAT_BYTES = 4096;
const BREAKPOINT = 0xbe;
const ROM_AT = MOAT_BYTES;
const FLASH_AT = ROM_AT + ROM_BYTES + MOAT_BYTES;
export const RAM_AT = FLASH_AT + FLASH_BYTES + MOAT_BYTES;
export const RAM_END = RAM_AT + RAM_BYTES;

export const buffer = new ArrayBuffer(RAM_END + MOAT_BYTES);

// Where an address is in the buffer, or -1.
export const locate = (address) => {
  if ((address - RAM_BASE) >>> 0 < RAM_BYTES) return (address - RAM_BASE + RAM_AT) | 0;
  if ((address - FLASH_BASE) >>> 0 < FLASH_BYTES) return (address - FLASH_BASE + FLASH_AT) | 0;
  return address >>> 0 < ROM_BYTES ? (address + ROM_AT) | 0 : -1;
};

// For one chip in a process, before its ROM is loaded, which also blanks its flash.
export function shareMemory(chip) {
  for (const end of [ROM_AT, FLASH_AT, RAM_AT, buffer.byteLength]) {
    new Uint8Array(buffer).fill(BREAKPOINT, end - MOAT_BYTES, end);
  }
  chip.bootrom = new Uint32Array(buffer, ROM_AT, ROM_BYTES / 4);
  chip.flash = new Uint8Array(buffer, FLASH_AT, FLASH_BYTES);
  chip.flash16 = new Uint16Array(buffer, FLASH_AT, FLASH_BYTES / 2);
  chip.flashView = new DataView(buffer, FLASH_AT, FLASH_BYTES);
  chip.sram = new Uint8Array(buffer, RAM_AT, RAM_BYTES);
  chip.sramView = new DataView(buffer, RAM_AT, RAM_BYTES);
}

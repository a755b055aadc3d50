// A fast interpreter for the ARMv6-M instructions that touch only registers and plain memory.
// It stops before any other, and charges the cycles that rp2040js does. It keeps no decoded code,
// so none can go stale.
import * as memory from "./memory.mjs";

// V8 folds a module's own constants into compiled code, but not those that it imports.
const { buffer, locate, RAM_AT, RAM_END } = memory;
const bytes = new Uint8Array(buffer);
const halves = new Uint16Array(buffer);
const words = new Int32Array(buffer);
const r = new Int32Array(16);
const SP = 13;
const LR = 14;
const PC = 15;
const BITS_SET = new Uint8Array(512);
BITS_SET.forEach((_, i) => (BITS_SET[i] = BITS_SET[i >> 1] + (i & 1)));

// Loads and stores, numbered as in their register-offset encodings, and the alignment of each.
const [STR, STRH, STRB, LDRSB, LDR, LDRH, LDRB] = [0, 1, 2, 3, 4, 5, 6];
const LOW_BITS = Uint8Array.of(3, 1, 0, 0, 3, 1, 0, 1);

// For one chip in a process.
export function shareRegisters(core) {
  r.set(core.registers);
  core.registers = new Uint32Array(r.buffer);
}

// Run until `budget` cycles are spent or an instruction needs rp2040js. Returns the cycles spent.
export function interpret(core, budget) {
  let pc = r[PC];
  let at = locate(pc);
  if (at < 0 || (core.N && core.Z)) return 0;
  let origin = (pc - at) | 0; // the address of the buffer's start, as seen from this code
  let nz = core.N ? -1 : core.Z ? 0 : 1; // the last result
  let c = core.C ? 1 : 0;
  let v = core.V ? -1 : 0; // in the sign bit
  let cycles = 0;

  // Each turn counts one cycle and two bytes. Nothing may change before a `break run`.
  run: for (; cycles < budget; cycles = (cycles + 1) | 0, pc = (pc + 2) | 0) {
    const op = halves[(pc - origin) >> 1];
    let d = op & 7; // the destination
    let a = 0;
    let b = 0;
    let kind = 0;

    // An instruction decodes its operands, then leaves by the block that finishes its work.
    jump: {
      access: {
        add: {
          switch (op >> 11) {
            case 0b00000: // LSLS Rd, Rm, #n
              a = r[(op >> 3) & 7];
              b = op >> 6;
              if (b !== 0) c = (a >> (32 - b)) & 1;
              r[d] = nz = a << b;
              continue;
            case 0b00001: // LSRS Rd, Rm, #n, where 0 stands for 32
              a = (r[(op >> 3) & 7] >>> ((op >> 6) - 1)) | 0;
              c = a & 1;
              r[d] = nz = a >>> 1;
              continue;
            case 0b00010: // ASRS likewise
              a = r[(op >> 3) & 7] >> ((op >> 6) - 1);
              c = a & 1;
              r[d] = nz = a >> 1;
              continue;
            case 0b00011: // ADDS and SUBS Rd, Rn, Rm or #n
              a = r[(op >> 3) & 7];
              b = op & 0x400 ? (op >> 6) & 7 : r[(op >> 6) & 7];
              c = (op >> 9) & 1;
              b ^= (0 - c) | 0;
              break add;
            case 0b00100: // MOVS Rd, #n
              r[(op >> 8) & 7] = nz = op & 255;
              continue;
            case 0b00101: // CMP Rn, #n
              a = r[(op >> 8) & 7]; b = ~(op & 255); c = 1; d = PC;
              break add;
            case 0b00110: // ADDS Rd, #n
              d = (op >> 8) & 7; a = r[d]; b = op & 255; c = 0;
              break add;
            case 0b00111: // SUBS Rd, #n
              d = (op >> 8) & 7; a = r[d]; b = ~(op & 255); c = 1;
              break add;
            case 0b01000:
              if (op & 0x400) {
                d |= (op >> 4) & 8;
                const m = (op >> 3) & 15;
                if (m === PC) break run;
                b = r[m];
                kind = (op >> 8) & 3;
                if (kind === 1) {
                  // CMP with high registers
                  if (d === PC) break run;
                  a = r[d]; b = ~b; c = 1; d = PC;
                  break add;
                }
                if (kind === 3) {
                  // BX and BLX, unless to return from an exception
                  if (op & 7 || b >> 28 === -1 || (d !== 0 && m === LR)) break run;
                  if (d !== 0) r[LR] = (pc + 2) | 1;
                  a = b & ~1;
                  break jump;
                }
                // ADD and MOV with high registers
                if (kind === 0) b = ((d === PC ? (pc + 4) | 0 : r[d]) + b) | 0;
                if (d === PC) {
                  a = b & ~1;
                  break jump;
                }
                r[d] = d === SP ? b & ~3 : b;
                continue;
              }
              a = r[d];
              b = r[(op >> 3) & 7];
              switch ((op >> 6) & 15) {
                case 0: // ANDS
                  r[d] = nz = a & b;
                  continue;
                case 1: // EORS
                  r[d] = nz = a ^ b;
                  continue;
                case 2: // LSLS
                  b &= 255;
                  if (b !== 0) c = b > 32 ? 0 : (a >> (32 - b)) & 1;
                  r[d] = nz = b > 31 ? 0 : a << b;
                  continue;
                case 3: // LSRS
                  b &= 255;
                  if (b !== 0) c = b > 32 ? 0 : (a >> (b - 1)) & 1;
                  r[d] = nz = b > 31 ? 0 : (a >>> b) | 0;
                  continue;
                case 4: // ASRS
                  b &= 255;
                  if (b !== 0) c = (a >> (b > 32 ? 31 : b - 1)) & 1;
                  r[d] = nz = a >> (b > 31 ? 31 : b);
                  continue;
                case 5: // ADCS
                  break add;
                case 6: // SBCS
                  b = ~b;
                  break add;
                case 7: // RORS
                  r[d] = nz = (a >>> b) | (a << (32 - (b & 31)));
                  if (b & 255) c = nz >>> 31;
                  continue;
                case 8: // TST
                  nz = a & b;
                  continue;
                case 9: // NEGS
                  a = 0; b = ~b; c = 1;
                  break add;
                case 10: // CMP
                  b = ~b; c = 1; d = PC;
                  break add;
                case 11: // CMN
                  c = 0; d = PC;
                  break add;
                case 12: // ORRS
                  r[d] = nz = a | b;
                  continue;
                case 13: // MULS
                  r[d] = nz = Math.imul(a, b);
                  continue;
                case 14: // BICS
                  r[d] = nz = a & ~b;
                  continue;
                default: // MVNS
                  r[d] = nz = ~b;
                  continue;
              }
            case 0b01001: // LDR Rt, [PC, #n]
              kind = LDR; d = (op >> 8) & 7; a = (pc + 4) & ~3; b = (op & 255) << 2;
              break access;
            case 0b01010: // any load or store at [Rn, Rm]
            case 0b01011:
              kind = (op >> 9) & 7; a = r[(op >> 3) & 7]; b = r[(op >> 6) & 7];
              break access;
            case 0b01100: // STR and LDR Rt, [Rn, #n]
            case 0b01101:
              kind = STR | ((op >> 9) & 4); a = r[(op >> 3) & 7]; b = (op >> 4) & 0x7c;
              break access;
            case 0b01110: // STRB and LDRB
            case 0b01111:
              kind = STRB | ((op >> 9) & 4); a = r[(op >> 3) & 7]; b = (op >> 6) & 0x1f;
              break access;
            case 0b10000: // STRH and LDRH
            case 0b10001:
              kind = STRH | ((op >> 9) & 4); a = r[(op >> 3) & 7]; b = (op >> 5) & 0x3e;
              break access;
            case 0b10010: // STR and LDR Rt, [SP, #n]
            case 0b10011:
              kind = (op >> 9) & 4; d = (op >> 8) & 7; a = r[SP]; b = (op & 255) << 2;
              break access;
            case 0b10100: // ADR
              r[(op >> 8) & 7] = ((pc + 4) & ~3) + ((op & 255) << 2);
              continue;
            case 0b10101: // ADD Rd, SP, #n
              r[(op >> 8) & 7] = r[SP] + ((op & 255) << 2);
              continue;
            case 0b10110:
            case 0b10111:
              b = r[(op >> 3) & 7];
              switch ((op >> 8) & 15) {
                case 0b0000: // ADD and SUB SP, #n
                  b = (op & 127) << 2;
                  r[SP] = (op & 128 ? r[SP] - b : r[SP] + b) & ~3;
                  continue;
                case 0b0010: // SXTH, SXTB, UXTH and UXTB
                  a = op & 64 ? 24 : 16;
                  r[d] = op & 128 ? ((b << a) >>> a) | 0 : (b << a) >> a;
                  continue;
                case 0b0100: // PUSH
                case 0b0101:
                  b = BITS_SET[op & 511] << 2;
                  at = locate((r[SP] - b) | 0);
                  if (at & 3 || at < RAM_AT || at + b > RAM_END) break run;
                  at = store(op & 255, at >> 2);
                  if (op & 256) words[at] = r[LR];
                  r[SP] -= b;
                  cycles = (cycles + BITS_SET[op & 255]) | 0;
                  continue;
                case 0b1010: // REV, REV16 and REVSH
                  kind = (op >> 6) & 3;
                  if (kind === 2) break run;
                  b = ((b & 0x00ff00ff) << 8) | ((b >> 8) & 0x00ff00ff);
                  r[d] = kind === 1 ? b : kind === 0 ? (b << 16) | (b >>> 16) : (b << 16) >> 16;
                  continue;
                case 0b1100: // POP, unless to return from an exception
                case 0b1101:
                  b = BITS_SET[op & 511] << 2;
                  at = locate(r[SP]);
                  if (at & 3 || at < RAM_AT || at + b > RAM_END) break run;
                  a = words[((at + b) >> 2) - 1] & ~1;
                  if (op & 256 && a >> 28 === -1) break run;
                  load(op & 255, at >> 2);
                  r[SP] += b;
                  cycles = (cycles + (b >> 2)) | 0;
                  if (op & 256) break jump;
                  continue;
                default:
                  if (op === 0xbf00) continue; // NOP
                  break run;
              }
            case 0b11000: // STM and LDM
            case 0b11001:
              d = (op >> 8) & 7;
              b = BITS_SET[op & 255] << 2;
              at = locate(r[d]);
              if (at & 3 || locate((r[d] + b) | 0) !== at + b) break run;
              if (op & 0x800) load(op & 255, at >> 2);
              else if (at >= RAM_AT) store(op & 255, at >> 2);
              else break run;
              if (((op >> d) & 1) === 0) r[d] += b;
              cycles = (cycles + (b >> 2)) | 0;
              continue;
            case 0b11010: // B with a condition, whose lowest bit inverts it
            case 0b11011:
              kind = (op >> 9) & 7;
              if (kind === 0) a = nz === 0 ? 1 : 0; // EQ
              else if (kind === 1) a = c; // CS
              else if (kind === 2) a = nz >>> 31; // MI
              else if (kind === 4) a = nz === 0 ? 0 : c; // HI
              else if (kind === 5) a = ~(nz ^ v) >>> 31; // GE
              else if (kind === 6) a = nz === 0 ? 0 : ~(nz ^ v) >>> 31; // GT
              else if (kind === 3) a = v >>> 31; // VS
              else break run;
              if (a !== ((op >> 8) & 1)) {
                pc = (pc + 2 + ((op << 24) >> 23)) | 0;
                cycles = (cycles + 1) | 0;
              }
              continue;
            case 0b11100: // B
              pc = (pc + 2 + ((op << 21) >> 20)) | 0;
              cycles = (cycles + 1) | 0;
              continue;
            case 0b11110: // BL
              b = halves[((pc - origin) >> 1) + 1];
              if ((b & 0xd000) !== 0xd000) break run;
              a = ((op << 21) >> 9) ^ ((~b & 0x2000) << 10) ^ ((~b & 0x800) << 11);
              a = (pc + 4 + (a | ((b & 0x7ff) << 1))) | 0;
              r[LR] = (pc + 4) | 1;
              cycles = (cycles + 1) | 0;
              break jump;
            default:
              break run;
          }
        }
        // add: Rd = a + b + carry. A comparison's result goes to r[PC], which is not in use.
        r[d] = nz = (a + b + c) | 0;
        c = ((a & b) | ((a | b) & ~nz)) >>> 31;
        v = (a ^ nz) & (b ^ nz);
        continue;
      }
      // access: load or store Rd at a + b. An address outside memory looks unaligned or too low.
      at = locate((a + b) | 0);
      if (kind === LDR) {
        if (at & 3) break run;
        r[d] = words[at >> 2];
      } else if (at & LOW_BITS[kind] || at < (kind < LDRSB ? RAM_AT : 0)) break run;
      else if (kind === STR) words[at >> 2] = r[d];
      else if (kind === LDRB) r[d] = bytes[at];
      else if (kind === STRB) bytes[at] = r[d];
      else if (kind === LDRH) r[d] = halves[at >> 1];
      else if (kind === STRH) halves[at >> 1] = r[d];
      else if (kind === LDRSB) r[d] = (bytes[at] << 24) >> 24;
      else r[d] = (halves[at >> 1] << 16) >> 16;
      cycles = (cycles + 1) | 0;
      continue;
    }
    // jump: to a, which may be in another memory or in none.
    at = locate(a);
    if (at < 0) budget = 0;
    origin = (a - at) | 0;
    pc = (a - 2) | 0;
    cycles = (cycles + 1) | 0;
  }

  r[PC] = pc;
  core.N = nz < 0;
  core.Z = nz === 0;
  core.C = c !== 0;
  core.V = v < 0;
  return cycles;
}

function load(list, word) {
  for (; list !== 0; list &= list - 1) r[31 - Math.clz32(list & -list)] = words[word++];
}

function store(list, word) {
  for (; list !== 0; list &= list - 1) words[word++] = r[31 - Math.clz32(list & -list)];
  return word;
}

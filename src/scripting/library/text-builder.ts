import { writeText } from "../../memory/bytes.ts";
import { Region } from "../../memory/region.ts";
import { textOf } from "../byte-strings.ts";
import type { Machine } from "../runtime/machine.ts";

const PART_BYTES = 16_384;
/** A longer piece is joined to the text as it is. */
const MAX_COPIED_CHARS = 1024;
const MAX_LOOPED_CHARS = 32;
const MAX_ESCAPE_CHARS = "\\u0000".length;
const QUOTE = 0x22;

/** Builds a string of any size from pieces of any size, with the machine's consent to the memory. */
export class TextBuilder {
  private readonly machine: Machine;
  private readonly part: Region;
  private partLength = 0;
  private finished = "";

  constructor(machine: Machine) {
    this.machine = machine;
    this.part = machine.spareRegion ?? Region.allocate(PART_BYTES);
    machine.spareRegion = undefined;
  }

  add(piece: string): void {
    if (piece.length > MAX_COPIED_CHARS || this.partLength + piece.length > PART_BYTES) this.finishPart(piece);
    else this.partLength = writeText(piece, this.part, this.partLength);
  }

  /** Adds a part of `text`. A short one is not made a string first. */
  addRange(text: string, start: number, end: number): void {
    if (end - start > MAX_LOOPED_CHARS || this.partLength + end - start > PART_BYTES)
      return this.add(text.slice(start, end));
    const { bytes } = this.part;
    let length = this.partLength;
    for (let at = start; at < end; at++) bytes[length++] = text.charCodeAt(at);
    this.partLength = length;
  }

  /** Adds `text` between double quotes. `escapes` has what to write for each byte, unless that stands for itself. */
  addQuoted(text: string, escapes: readonly (string | undefined)[]): void {
    const { bytes } = this.part;
    this.addByte(QUOTE);
    let length = this.partLength;
    for (let at = 0; at < text.length; at++) {
      const byte = text.charCodeAt(at);
      const escaped = escapes[byte];
      if (length > PART_BYTES - MAX_ESCAPE_CHARS) {
        this.partLength = length;
        this.finishPart("");
        length = 0;
      }
      if (escaped === undefined) bytes[length++] = byte;
      else for (let i = 0; i < escaped.length; i++) bytes[length++] = escaped.charCodeAt(i);
    }
    this.partLength = length;
    this.addByte(QUOTE);
  }

  addByte(byte: number): void {
    if (this.partLength === PART_BYTES) this.finishPart("");
    this.part.bytes[this.partLength++] = byte;
  }

  /** Gives the text. The builder must not be used again. */
  finish(): string {
    this.machine.spareRegion = this.part;
    return this.machine.joined(this.finished + textOf(this.part, 0, this.partLength));
  }

  private finishPart(next: string): void {
    this.machine.allocate(this.partLength);
    this.finished += textOf(this.part, 0, this.partLength) + next;
    this.partLength = 0;
  }
}

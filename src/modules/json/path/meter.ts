import { CommandError } from "../../../module-api/index.ts";
import { PATH_STEPS, PATH_STEPS_PER_BYTE } from "../limits.ts";
import type { Document, Node } from "../storage/document.ts";
import { skip } from "../storage/packed.ts";

export const TOO_COSTLY = new CommandError("ERR the path takes too many steps or finds too many values");

/** Bounds the work of a search in a document. It counts steps, not time, so that every server decides alike. */
export class Meter {
  private spent = 0;
  private readonly documentBytes: number;

  /** With Infinity for the size, there is no bound. */
  constructor(documentBytes: number) {
    this.documentBytes = documentBytes;
  }

  spend(steps: number): void {
    this.spent += steps;
    if (this.spent > PATH_STEPS && this.spent > PATH_STEPS + PATH_STEPS_PER_BYTE * this.documentBytes) throw TOO_COSTLY;
  }

  /** For comparing a value, or for a lookup in it: a scan if it is packed. */
  spendOn({ region }: Document, node: Node): void {
    this.spend(1 + ((skip(region.view, node) - node) >> 4));
  }
}

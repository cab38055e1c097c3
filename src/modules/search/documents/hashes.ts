import { type HashView, Slice } from "../../../module-api/index.ts";
import type { Document, Path, Source } from "./document.ts";

interface FieldName extends Path {
  readonly name: Slice;
}

class HashDocument implements Document {
  private readonly hash: HashView;

  constructor(hash: HashView) {
    this.hash = hash;
  }

  get nextExpiryMs(): number {
    return this.hash.nextExpiryMs;
  }

  valuesAt(path: Path): Slice[] {
    const value = this.textAt(path);
    return value === undefined ? [] : [value];
  }

  textAt(path: Path): Slice | undefined {
    return this.hash.get((path as FieldName).name);
  }

  each(_dialect: number, visit: (name: Slice, value: Slice) => void): void {
    this.hash.each((name, value) => visit(name.part(0), value.part(0)));
  }
}

export const HASHES: Source = {
  name: "HASH",
  compile: (text): FieldName => ({ text, name: Slice.from(text) }),
  open(db, key) {
    const hash = db.hash(key);
    return hash === undefined ? undefined : new HashDocument(hash);
  },
};

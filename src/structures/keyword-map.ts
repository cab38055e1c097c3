import { Slice } from "../memory/slice.ts";

interface Entry<V> {
  readonly keyword: string;
  readonly value: V;
  readonly head: number;
  readonly tail: number;
  /** The keyword's length if `head` and `tail` say all there is to know of it, or else -1. */
  readonly provenLength: number;
  readonly next: Entry<V> | undefined;
}

/** Sets the bit that tells a lower-case letter from its capital. */
const FOLD = 0x20202020;

/** Up to four bytes from the start of a word, case folded. */
function headOf({ region: { view }, start, end }: Slice): number {
  if (end - start >= 4) return view.getInt32(start, true) | FOLD;
  return end - start >= 2 ? view.getUint16(start, true) | FOLD : 0;
}

function tailOf({ region: { view }, start, end }: Slice): number {
  if (end - start >= 4) return view.getInt32(end - 4, true) | FOLD;
  return end - start >= 2 ? view.getUint16(end - 2, true) | FOLD : 0;
}

/** Finds values by keywords in any letter case. A short keyword costs two loads, and no loop over its bytes. */
export class KeywordMap<V> {
  values: V[] = [];
  private readonly chains: (Entry<V> | undefined)[];
  private readonly shift: number;

  /** `chainCount` is a power of two. */
  constructor(chainCount: number) {
    this.chains = new Array(chainCount).fill(undefined);
    this.shift = Math.clz32(chainCount) + 1;
  }

  /** `keyword` is new, and in upper case. */
  add(keyword: string, value: V): void {
    const word = Slice.from(keyword);
    const head = headOf(word);
    const tail = tailOf(word);
    // Folding is exact only for letters.
    const provenLength = /^[A-Z]{2,8}$/.test(keyword) ? keyword.length : -1;
    const index = this.chainOf(head, tail);
    this.chains[index] = { keyword, value, head, tail, provenLength, next: this.chains[index] };
    this.values.push(value);
  }

  removeWhere(isUnwanted: (value: V) => boolean): void {
    const without = (entry: Entry<V> | undefined): Entry<V> | undefined =>
      entry && (isUnwanted(entry.value) ? without(entry.next) : { ...entry, next: without(entry.next) });
    for (const [index, entry] of this.chains.entries()) this.chains[index] = without(entry);
    this.values = this.values.filter((value) => !isUnwanted(value));
  }

  get(word: Slice): V | undefined {
    const head = headOf(word);
    const tail = tailOf(word);
    for (let entry = this.chains[this.chainOf(head, tail)]; entry !== undefined; entry = entry.next) {
      if (entry.head !== head || entry.tail !== tail) continue;
      if (entry.provenLength === word.length || word.is(entry.keyword)) return entry.value;
    }
    return undefined;
  }

  getByText(word: string): V | undefined {
    return this.get(Slice.from(word));
  }

  private chainOf(head: number, tail: number): number {
    return Math.imul(Math.imul(head, 31) + tail, 0x9e3779b1) >>> this.shift;
  }
}

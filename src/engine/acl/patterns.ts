import { equalBytes } from "../../memory/bytes.ts";
import { Slice } from "../../memory/slice.ts";
import { globMatches } from "../../structures/glob.ts";
import { hasSpaceOrNull, RuleError, syntaxError } from "./rule-error.ts";

/** Bits of the rights that a pattern gives. */
export const READ = 1;
export const WRITE = 2;
export const READ_WRITE = READ | WRITE;

class Pattern {
  readonly text: string;
  readonly rights: number;
  private readonly glob: Slice;
  /** Nearly every pattern is a plain prefix and a star, which needs only a comparison. -1 for any other. */
  private readonly prefixLength: number;

  constructor(text: string, rights: number) {
    this.text = text;
    this.rights = rights;
    this.glob = Slice.from(text);
    this.prefixLength = /^[^*?[\\]*\*$/.test(text) ? text.length - 1 : -1;
  }

  covers(prefix: string): boolean {
    return this.prefixLength >= 0 && prefix.startsWith(this.text.slice(0, -1));
  }

  matches(name: Slice): boolean {
    const { glob, prefixLength } = this;
    if (prefixLength < 0) return globMatches(glob, name);
    return name.length >= prefixLength && equalBytes(glob.region, glob.start, name.region, name.start, prefixLength);
  }
}

/** The keys or the channels that a selector may use. */
export class Patterns {
  allowsAll = false;
  private readonly kind: "keys" | "channels";
  private list: Pattern[] = [];
  private positions = new Map<string, number>();

  constructor(kind: "keys" | "channels") {
    this.kind = kind;
  }

  copy(): Patterns {
    const copy = new Patterns(this.kind);
    copy.allowsAll = this.allowsAll;
    copy.list = [...this.list];
    copy.positions = new Map(this.positions);
    return copy;
  }

  reset(allowsAll: boolean): void {
    this.allowsAll = allowsAll;
    this.list = [];
    this.positions.clear();
  }

  /** `rights` is 0 if the rule that gave them was malformed. */
  add(text: string, rights: number): void {
    if (this.allowsAll) {
      throw new RuleError(
        `Adding a pattern after the * pattern (or the 'all${this.kind}' flag) is not valid and does not have any ` +
          `effect. Try 'reset${this.kind}' to start with an empty list of ${this.kind === "keys" ? "patterns" : "channels"}`,
      );
    }
    if (rights === 0 || hasSpaceOrNull(text)) throw syntaxError();
    const position = this.positions.get(text) ?? this.list.length;
    this.positions.set(text, position);
    this.list[position] = new Pattern(text, rights | (this.list[position]?.rights ?? 0));
  }

  /** One pattern must give all the rights. */
  allows(name: Slice, rights: number): boolean {
    if (this.allowsAll) return true;
    const { list } = this;
    for (let i = 0; i < list.length; i++) {
      if ((list[i].rights & rights) === rights && list[i].matches(name)) return true;
    }
    return false;
  }

  /** Whether one plain prefix and a star give the rights to every name that starts so. */
  allowsPrefix(prefix: string, rights: number): boolean {
    return this.allowsAll || this.list.some((each) => (each.rights & rights) === rights && each.covers(prefix));
  }

  /** Whether this very pattern is among them. That one pattern covers another is not worked out. */
  includes(pattern: Slice, rights: number): boolean {
    return (
      this.allowsAll || this.list.some((each) => (each.rights & rights) === rights && pattern.equalsText(each.text))
    );
  }

  describe(): string[] {
    const sign = this.kind === "keys" ? "~" : "&";
    if (this.allowsAll) return [`${sign}*`];
    return this.list.map(({ text, rights }) => {
      if (rights !== READ_WRITE) return `%${rights === READ ? "R" : "W"}~${text}`;
      // `~*` leaves no room for other patterns, so that spelling could not be read back.
      return text === "*" && this.list.length > 1 ? "%RW~*" : sign + text;
    });
  }
}

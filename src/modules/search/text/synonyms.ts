/** Groups of words that find each other. A query is expanded by them, so a change needs no indexing. */
export class Synonyms {
  readonly groupsByWord = new Map<string, Set<string>>();
  readonly wordsByGroup = new Map<string, Set<string>>();

  add(group: string, word: string): void {
    this.groupsByWord.set(word, (this.groupsByWord.get(word) ?? new Set<string>()).add(group));
    this.wordsByGroup.set(group, (this.wordsByGroup.get(group) ?? new Set<string>()).add(word));
  }

  /** Without the word itself. */
  of(word: string): string[] {
    const groups = this.groupsByWord.get(word);
    if (groups === undefined) return [];
    const words = new Set([...groups].flatMap((group) => [...(this.wordsByGroup.get(group) ?? [])]));
    words.delete(word);
    return [...words];
  }
}

/** The fields of INFO's text, by name. */
export type Info = Readonly<Record<string, string | undefined>>;

export function parseInfo(text: string): Info {
  return Object.fromEntries(Array.from(text.matchAll(/^([^#\r\n:]+):(.*)$/gm), ([, name, value]) => [name, value]));
}

/** Fields such as `db0:keys=1,expires=0`. Each one whose name matches gives the pattern's first group, and its parts. */
export function recordsOf(info: Info, pattern: RegExp): [name: string, parts: Info][] {
  return Object.entries(info).flatMap(([field, value = ""]) => {
    const name = pattern.exec(field)?.[1];
    return name === undefined ? [] : [[name, Object.fromEntries(value.split(",").map((part) => part.split("=")))]];
  });
}

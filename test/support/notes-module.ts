/** A module that uses every part of the API. */
import { CommandError, defineModule, integerOption, type ModuleCommand, Slice } from "../../src/module-api/index.ts";

/** A short note is plain bytes, and a long one a block. */
export const noteType = {
  name: "test-note",
  version: 2,
  save: (note, out) => out.bytes(note instanceof Slice ? note : note.block.slice()),
  load: (input, memory) => noteOf(input.bytes(), memory),
  sizeOf: () => 0,
};

/** Plain JavaScript, with a field of each kind. */
export const tallyType = {
  name: "test_list",
  version: 0,
  save({ items }, out) {
    out.signed(-items.length);
    out.unsigned(2n ** 64n - 1n);
    out.float(0.5);
    for (const item of items) out.double(item);
  },
  load(input) {
    const length = -input.signed();
    if (input.bigUnsigned() !== 2n ** 64n - 1n || input.float() !== 0.5) throw new Error("no tally");
    return { items: Array.from({ length }, () => input.double()) };
  },
};

function noteOf(text: Slice, memory) {
  if (text.length < 100) return text;
  const block = memory.allocate(text.length);
  text.copyTo(block.region, block.start);
  return { block, memory };
}

export class Desk {
  motto: string | undefined;
  heard: string[] = [];
  deferred: any[] = [];
  args: readonly string[] = [];
}

const limit = integerOption({ summary: "The longest note.", initial: 10_000_000 });
const key = (...flags) => [{ index: 1, flags }];
const write = (name, arity, run: ModuleCommand["run"]) => ({
  name,
  summary: "",
  arity,
  flags: ["write", "denyoom"],
  keys: key("rw", "update"),
  run,
});
const read = (name, arity, run: ModuleCommand["run"]) => ({
  name,
  summary: "",
  arity,
  flags: ["readonly"],
  keys: key("ro", "access"),
  run,
});
const keyless = (name, arity, run: ModuleCommand["run"], flags = ["readonly"]) => ({
  name,
  summary: "",
  arity,
  flags,
  run,
});
const tallyOf = (call, key) => call.edit(key, tallyType) ?? call.create(key, tallyType, () => ({ items: [] }));

export const notes = defineModule({
  name: "notes",
  version: 7,
  types: [noteType, tallyType],
  options: { limit },
  savedData: [
    {
      name: "test-moto",
      version: 0,
      save: (host, out) => host.state(Desk).motto === undefined || out.bytes(host.state(Desk).motto),
      load: (input) => input.bytes().toString(),
      apply(host, motto) {
        host.state(Desk).motto = motto;
      },
    },
  ],
  start(host, args) {
    const desk = host.state(Desk);
    desk.args = args;
    host.listen({
      keyChanged: (db, key, event) =>
        desk.heard.push(`${event} ${key} ${db.hash(key)?.get(Slice.from("f")) ?? db.has(key)}`),
      databaseReplaced: (db, cause) => desk.heard.push(`${cause} ${db.index}`),
    });
  },
  commands: [
    write("NOTE.SET", 3, (call, args) => {
      const [key, text] = args.take();
      if (!call.isReplay && text.length > call.host.setting(limit)) throw new CommandError("ERR too long");
      call.create(key, noteType, (memory) => noteOf(text, memory));
      call.reply.ok();
    }),
    write("NOTE.RESIZE", 3, (call, args) => {
      const { block, memory } = call.edit(args.next(), noteType);
      memory.resize(block, args.integer());
      call.reply.integer(block.uint8.length);
    }),
    read("NOTE.GET", 2, (call, args) => {
      const note = call.read(args.next(), noteType);
      return note ? call.reply.bulk(note instanceof Slice ? note : note.block.slice()) : call.reply.null();
    }),
    write("TALLY.ADD", -2, (call, args) => {
      const key = args.next();
      const { items } = tallyOf(call, key);
      if (!args.hasNext) call.unchanged(key);
      for (const word of args.take()) {
        if (word.is("BOOM")) throw new TypeError("it went\r\nwrong");
        items.push(Number(word.toString()));
      }
      call.reply.integer(items.length);
    }),
    read("TALLY.GET", 2, (call, args) => call.reply.bulkText(call.read(args.next(), tallyType)?.items.join() ?? "")),
    write("TALLY.LATER", 2, (call) => void call.host.state(Desk).deferred.push(call.defer())),
    read("BAD.EDIT", 2, (call, args) => call.edit(args.next(), tallyType)),
    keyless("BAD.SILENT", 1, () => {}),
    keyless("BAD.ASYNC", 1, async () => Promise.reject(new Error("later"))),
    keyless("MOTTO", -2, undefined, []),
    keyless("MOTTO GET", 2, ({ host, reply }) => reply.bulkText(host.state(Desk).motto ?? "none")),
    keyless(
      "MOTTO SET",
      3,
      (call, args) => {
        call.host.state(Desk).motto = args.text();
        call.changedSavedData();
        call.reply.ok();
      },
      ["write"],
    ),
    keyless("MAY.READ", 2, (call, args) => call.reply.boolean(call.mayAccessPrefix(args.text(), "read"))),
  ],
});

// A value type that keeps the mean of all the numbers it has been given.
//
//   redshank --loadmodule ./running-mean.mjs
//   MEAN.ADD latency 12.5
//   MEAN.GET latency
import { CommandError, defineModule } from "redshank/module";

const meanType = {
  name: "run-mean1",
  version: 0,
  save({ count, mean }, out) {
    out.unsigned(count);
    out.double(mean);
  },
  load: (input) => ({ count: input.unsigned(), mean: input.double() }),
};

const add = {
  name: "MEAN.ADD",
  summary: "Adds a number, and replies with how many there have been.",
  syntax: "key number:float",
  arity: 3,
  flags: ["write", "denyoom", "fast"],
  keys: [{ index: 1, flags: ["rw", "update"] }],
  run(call, args) {
    const key = args.next();
    const number = args.double();
    if (!Number.isFinite(number)) throw new CommandError("ERR the number must be finite");
    const value = call.edit(key, meanType) ?? call.create(key, meanType, () => ({ count: 0, mean: 0 }));
    value.mean += (number - value.mean) / ++value.count;
    call.reply.integer(value.count);
  },
};

const get = {
  name: "MEAN.GET",
  summary: "Replies with the mean, or with nil if there have been no numbers.",
  syntax: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [{ index: 1, flags: ["ro", "access"] }],
  run(call, args) {
    const value = call.read(args.next(), meanType);
    return value === undefined ? call.reply.null() : call.reply.double(value.mean);
  },
};

export default defineModule({ name: "mean", version: 1, commands: [add, get], types: [meanType] });

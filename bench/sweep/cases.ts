/**
 * Every family of commands, on inputs of every size. A case is a few commands that leave the data as they found it,
 * so that it can repeat for any time. In a line, `K` is a key that holds the collection, `L` another like it, `#` the
 * number of a member, `V` a value of the case's size, and `@` a number that names one of many keys.
 */
import type { Word } from "../../test/support/raw-client.ts";
import { LUA } from "./lua-cases.ts";

export interface Dataset {
  readonly name: string;
  /** The members of a collection, or the bytes of a string. */
  readonly sizes: readonly number[];
  /** The command that adds the members from `from` up to `to` to the key. */
  fill(key: string, from: number, to: number): Word[][];
  /** Those that take about the same time at any size. */
  readonly quick: readonly string[];
  /** Those that grow with the size, and so run only up to 10,000. */
  readonly linear: readonly string[];
}

const COLLECTIONS = [3, 100, 10_000, 5_000_000];
const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, i) => from + i);
const adding =
  (command: string, wordsOf: (i: number) => Word[]): Dataset["fill"] =>
  (key, from, to) => [[command, key, ...range(from, to).flatMap(wordsOf)]];

export const filler = (bytes: number): string =>
  "0123456789abcdefghijklmnopqrstuvwxyz".repeat(bytes / 36 + 1).slice(0, bytes);

export const STRINGS: Dataset = {
  name: "string",
  sizes: [8, 1024, 65_536, 1_048_576],
  fill: (key, from, to) => (from === 0 ? [["SET", key, filler(to)]] : [["APPEND", key, filler(to - from)]]),
  quick: [
    "GET K",
    "SET K V",
    "SET K V EX 1000",
    "SET t:@ V NX; DEL t:@",
    "GETEX K PX 1000000; PERSIST K",
    "SET K V GET",
    "MGET K L K L none",
    "MSET K V L V",
    "STRLEN K",
    "GETRANGE K 2 5",
    "SETRANGE K 2 abc",
    "APPEND t:@ V; APPEND t:@ V; UNLINK t:@",
    "COPY K t:@; DEL t:@",
    "DUMP K",
    "GETBIT K #",
    "SETBIT K # 1",
    "BITCOUNT K",
    "BITPOS K 0",
    "BITOP XOR t:@ K L; DEL t:@",
    "BITFIELD K INCRBY u8 0 1 GET i16 8",
    "ECHO V",
    "PUBLISH channel V",
    "EVAL return\tredis.call('set',KEYS[1],redis.call('get',KEYS[1])) 1 K",
  ],
  linear: ["LCS K L LEN"],
};

export const DATASETS: readonly Dataset[] = [
  STRINGS,
  LUA,
  {
    name: "key",
    sizes: [8],
    fill: (key) => [["SET", key, 12_345]],
    quick: [
      "PING",
      "INCR K",
      "INCRBYFLOAT K 0.25; INCRBYFLOAT K -0.25",
      "EXISTS K L none",
      "TYPE K",
      "EXPIRE K 1000; TTL K; PERSIST K",
      "RENAME K t:@; RENAME t:@ K",
      "OBJECT ENCODING K",
      "MEMORY USAGE K",
      "RANDOMKEY",
      "SCAN # COUNT 100",
      "MULTI; INCR K; GET L; EXEC",
      "WATCH K; MULTI; INCR K; EXEC",
      "SELECT 0",
      "CLIENT SETNAME a",
      "HELLO 2",
      "CONFIG GET maxmemory",
      "INFO",
      "TIME",
      "NOSUCH K",
      "LPUSH K wrongtype",
      "EVAL return\t1 0",
      'EVAL return\tcjson.encode(cjson.decode(ARGV[1])) 0 {"id":#,"tags":["a","b"],"name":"redshank"}',
      "EVAL return\tstring.format('%s:%d',ARGV[1]:match('^(%a+)'):upper(),#ARGV[1]) 0 redshank-7",
    ],
    linear: [],
  },
  {
    name: "hash",
    sizes: COLLECTIONS,
    fill: adding("HSET", (i) => [`field:${i}`, i]),
    quick: [
      "HGET K field:#",
      "HSET K field:# #",
      "HSET K new:# 1; HDEL K new:#",
      "HINCRBY K field:# 1",
      "HINCRBYFLOAT K f 0.5; HDEL K f",
      "HMGET K field:# field:0 field:1 none",
      "HEXISTS K field:#",
      "HRANDFIELD K 3 WITHVALUES",
      "HSCAN K 0",
    ],
    linear: ["HGETALL K", "HKEYS K", "DUMP K", "COPY K t:@; DEL t:@"],
  },
  {
    name: "list",
    sizes: COLLECTIONS,
    fill: adding("RPUSH", (i) => [`item:${i}`]),
    quick: [
      "LPUSH K item:#; LPOP K",
      "RPUSH K a b c d e; RPOP K 5",
      "LMOVE K K LEFT RIGHT",
      "RPUSH K item:#; BRPOP K 0",
      "LINDEX K -2",
      "LSET K 1 item:#",
      "LRANGE K 0 9",
      "LPUSH K item:#; LTRIM K 1 -1",
      "LLEN K",
    ],
    linear: [
      "LRANGE K 0 -1",
      "LINDEX K #",
      "LPOS K item:#",
      "LINSERT K AFTER item:# x; LREM K 1 x",
      "SORT K ALPHA LIMIT 0 10",
      "DUMP K",
    ],
  },
  {
    name: "set",
    sizes: COLLECTIONS,
    fill: adding("SADD", (i) => [`member:${i}`]),
    quick: [
      "SISMEMBER K member:#",
      "SMISMEMBER K member:# member:0 none",
      "SADD K new:#; SREM K new:#",
      "SRANDMEMBER K",
      "SRANDMEMBER K 5",
      "SADD K new:@; SPOP K; SADD K member:#; SREM K new:@",
      "SSCAN K 0",
    ],
    linear: ["SMEMBERS K", "SINTER K L", "SINTERCARD 2 K L", "SUNIONSTORE t:@ K L; DEL t:@", "SDIFF K L", "DUMP K"],
  },
  {
    name: "set of integers",
    sizes: [3, 100, 10_000],
    fill: adding("SADD", (i) => [i]),
    quick: ["SISMEMBER K #", "SADD K -1; SREM K -1"],
    linear: ["SMEMBERS K", "SINTER K L", "SUNION K L", "SORT K DESC", "SORT K BY nosort GET t:*"],
  },
  {
    name: "sorted set",
    sizes: COLLECTIONS,
    fill: adding("ZADD", (i) => [i, `member:${i}`]),
    quick: [
      "ZSCORE K member:#",
      "ZINCRBY K 0.5 member:#; ZADD K # member:#",
      "ZADD K # new:#; ZREM K new:#",
      "ZRANK K member:#",
      "ZCOUNT K 1 #",
      "ZRANGE K # +inf BYSCORE LIMIT 0 10 WITHSCORES",
      "ZADD K -1 first; ZPOPMIN K",
      "ZADD K -1 first; ZREMRANGEBYSCORE K -inf -1",
      "ZRANDMEMBER K 3",
      "ZSCAN K 0",
    ],
    linear: [
      "ZRANGE K # -1 WITHSCORES",
      "ZRANGESTORE t:@ K 0 -1; DEL t:@",
      "ZUNIONSTORE t:@ 2 K L WEIGHTS 1 2; DEL t:@",
      "ZINTER 2 K L",
      "ZDIFF 2 K L",
      "DUMP K",
    ],
  },
  {
    name: "stream",
    sizes: [3, 100, 10_000, 1_000_000],
    fill: (key, from, to) => [
      ...range(from, to).map((i) => ["XADD", key, `${i + 1}-0`, "sensor", i % 7, "reading", i]),
      ...(from === 0 ? [["XGROUP", "CREATE", key, "group", 0]] : []),
    ],
    quick: [
      "XRANGE K # + COUNT 10",
      "XREVRANGE K + - COUNT 1",
      "XREAD COUNT 10 STREAMS K #",
      "XLEN K",
      "XGROUP SETID K group #; XREADGROUP GROUP group reader COUNT 1 NOACK STREAMS K >",
      "XGROUP SETID K group 0; XREADGROUP GROUP group reader COUNT 2 STREAMS K >; XPENDING K group; XAUTOCLAIM K group other 0 0; XACK K group 1-0 2-0",
      "XINFO STREAM K",
      "XINFO GROUPS K",
      "XADD t:@ MAXLEN ~ 100 * sensor 1 reading #",
    ],
    linear: ["XRANGE K - +", "DUMP K"],
  },
  {
    name: "geo index",
    sizes: [3, 100, 10_000, 1_000_000],
    fill: adding("GEOADD", (i) => [((i * 7919) % 10_007) / 1000, 45 + ((i * 104_729) % 10_009) / 1000, `place:${i}`]),
    quick: [
      "GEOADD K 5 50 new:#; ZREM K new:#",
      "GEOPOS K place:#",
      "GEODIST K place:# place:0 km",
      "GEOHASH K place:#",
      "GEOSEARCH K FROMMEMBER place:# BYRADIUS 5 km ASC COUNT 10 WITHDIST",
      "GEOSEARCH K FROMLONLAT 5 50 BYBOX 10 10 km",
    ],
    linear: [],
  },
  {
    name: "HyperLogLog",
    sizes: [3, 1000, 100_000],
    fill: adding("PFADD", (i) => [`visitor:${i}`]),
    quick: ["PFADD K visitor:#", "PFCOUNT K", "PFCOUNT K L", "PFMERGE t:@ K L; DEL t:@"],
    linear: [],
  },
];

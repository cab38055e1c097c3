/** Lua's libraries, on a JSON array of records. Each script first reads that as `s`. */
import type { Dataset } from "./cases.ts";

const recordOf = (id: number) => ({ id, name: `Bird number ${id}`, tags: ["wader", "red"], grams: 100.25 + id / 7 });

const SCRIPTS = [
  "return #s",
  "return #cjson.decode(s)",
  "return #cjson.encode(cjson.decode(s))",
  "local t=cjson.decode(s) for i=1,5 do t=cmsgpack.unpack(cmsgpack.pack(t)) end return #t",
  "local n=0 for w in s:gmatch('%a+') do n=n+#w end return n",
  `local n=0 for k,v in s:gmatch('"(%w+)":([%d.]+)') do n=n+tonumber(v) end return n`,
  "return #s:gsub('%s+','_')",
  "return #s:gsub('(%a+)%s(%d+)','%2-%1')",
  "return #s:gsub('%a+',string.upper)",
  "return #s:gsub('%a+',{wader='gull'})",
  `return s:match('"grams":(.-)}%]$')`,
  "local n,i=0,0 repeat n,i=n+1,s:find(',',i+1,true) until not i return n",
  "local n,i=0,0 repeat n,i=n+1,s:find('[{}]',i+1) until not i return n",
  "local n=0 for i=1,#s do if s:sub(i,i)==',' then n=n+s:byte(i) end end return n",
  "return #s:upper()+#s:lower()+#s:reverse()+#s:rep(2)",
  "local n=0 for i=1,#s,10 do n=n+string.format('%s:%d','key',i):byte() end return n",
  "local n=0 for i=1,#s,10 do n=n+string.format('%05d %.2f %x',i,i/7,i):byte() end return n",
  "local n=0 for i=1,#s,10 do n=n+#tostring(i/7) end return n",
  "return #string.format('%q',s)",
  "local n=0 for i=1,#s,10 do n=n+struct.unpack('>I4',struct.pack('>I4d',i,i)) end return n",
  "local t={} for i=1,#s,10 do table.insert(t,'k'..i) end return #table.concat(t,',')",
  "local t={} for i=1,#s,10 do t[#t+1]=i end while table.remove(t) do end",
  "local t={} for i=1,#s,10 do t['k'..i]=i end local n=0 for k,v in pairs(t) do n=n+v end return n",
  "local t={} for i=1,#s,10 do t[#t+1]=i*7919%1009 end table.sort(t) return t[1]",
  "local t={} for i=1,#s,10 do t[#t+1]='k'..i*7919%1009 end table.sort(t) return t[1]",
  "local t={} for i=1,#s,10 do t[#t+1]=i*7919%1009 end table.sort(t,function(a,b) return a>b end) return t[1]",
  "for i=1,#s,10 do redis.call('HSET','t',i,i) end return #redis.call('HGETALL','t')+redis.call('DEL','t')",
  "local t={} for i=1,math.min(#s,7000),2 do t[#t+1]='m'..i end redis.call('RPUSH','t',unpack(t)) return #redis.call('LRANGE','t',0,-1)+redis.call('DEL','t')",
  "return redis.sha1hex(s)",
];

export const LUA: Dataset = {
  name: "Lua",
  sizes: [1, 100, 10_000],
  fill: (key, _from, to) => [["SET", key, JSON.stringify(Array.from({ length: to }, (_, id) => recordOf(id)))]],
  quick: [],
  linear: SCRIPTS.map((script) => `EVAL ${`local s=redis.call('GET',KEYS[1]) ${script}`.replaceAll(" ", "\t")} 1 K`),
};

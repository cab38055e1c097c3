"""Uses redis-py as an application would. programs.test.ts says how it is run."""

import asyncio
import sys
import time

import redis
import redis.asyncio
from redis.cluster import ClusterNode, RedisCluster
from redis.commands.search import reducers
from redis.commands.search.aggregation import AggregateRequest, Asc
from redis.commands.search.field import NumericField, TagField, TextField
from redis.commands.search.indexDefinition import IndexDefinition, IndexType
from redis.commands.search.query import Query
from redis.commands.search.suggestion import Suggestion
from redis.sentinel import Sentinel

HOST = "127.0.0.1"
MODE, PASSWORD, *PORTS = sys.argv[1:]
OPTIONS = {"password": PASSWORD, "decode_responses": True}
KEYS = [f"key:{i}" for i in range(20)]
KEY_OF_FIRST_SHARD = "key:0"


def same(actual, expected):
    assert actual == expected, f"expected {expected!r}, got {actual!r}"


def fails(error_type, action):
    try:
        action()
    except error_type:
        return
    raise AssertionError(f"expected {error_type.__name__}")


def eventually(action):
    """An application repeats what a failover has interrupted."""
    for _ in range(300):
        try:
            return action()
        except (redis.RedisError, redis.exceptions.RedisClusterException):
            time.sleep(0.1)
    return action()


def ask_for(event):
    print(event, flush=True)
    return int(input())


def data_types(client):
    same([client.set("bird", "rödbena", ex=100), client.get("bird")], [True, "rödbena"])
    client.hset("hash", mapping={"a": 1, "b": 2})
    same(dict(client.hscan_iter("hash")), {"a": "1", "b": "2"})
    client.zadd("scores", {"a": 1.5, "b": float("inf")})
    same(client.zrange("scores", 0, -1, withscores=True), [("a", 1.5), ("b", float("inf"))])
    client.xgroup_create("events", "workers", mkstream=True)
    entry = client.xadd("events", {"kind": "hatch"})
    same(client.xreadgroup("workers", "ann", {"events": ">"}), [["events", [(entry, {"kind": "hatch"})]]])
    same(client.xpending("events", "workers")["consumers"], [{"name": "ann", "pending": 1}])
    same(client.xinfo_stream("events")["last-entry"], (entry, {"kind": "hatch"}))
    fails(redis.ResponseError, lambda: client.lpush("bird", "x"))


def transactions(client):
    same(client.pipeline().incr("n").incr("n").execute(), [1, 2])
    with client.pipeline() as transaction:
        transaction.watch("n")
        client.incr("n")
        transaction.multi()
        fails(redis.WatchError, transaction.incr("n").execute)
    same(client.register_script("return redis.call('incrby', KEYS[1], ARGV[1])")(["n"], [4]), 7)
    with client.lock("lock", timeout=100):
        same(client.lock("lock").acquire(blocking=False), False)


def messages(client):
    with client.pubsub() as listener:
        listener.psubscribe("news.*")
        same(listener.get_message(timeout=30)["type"], "psubscribe")
        client.publish("news.birds", "hello")
        same(listener.get_message(timeout=30)["data"], "hello")


def introspection(client):
    """redis-py parses each of these replies into fields."""
    same(client.info("everything")["db0"]["keys"], client.dbsize())
    same(client.client_info()["id"], client.client_id())
    same([each["name"] for each in client.client_list() if each["name"]][0], "python")
    same(client.acl_getuser("default")["enabled"], True)
    same(client.command()["mset"]["step_count"], 2)
    same(client.memory_stats()["keys.count"], client.dbsize())
    client.config_set("slowlog-log-slower-than", 0)
    client.echo("slow")
    same(client.slowlog_get(1)[0]["command"], b"ECHO slow")
    with client.monitor() as monitor:
        client.echo("seen")
        same(any(each["command"] == "ECHO seen" for each in monitor.listen()), True)


def documents(client):
    json = client.json()
    json.set("bird:1", "$", {"name": "common redshank", "grams": 120, "home": "marsh", "seen": []})
    json.set("bird:2", "$", {"name": "spotted redshank", "grams": 160, "home": "marsh", "seen": []})
    same(json.arrappend("bird:1", "$.seen", "May", None), [2])
    same(json.numincrby("bird:1", "$.grams", 5), [125])
    same(json.mget(["bird:1", "none"], "$.seen"), [[["May", None]], None])
    same([json.type("bird:1"), json.objkeys("bird:2")], ["object", ["name", "grams", "home", "seen"]])

    index = client.ft("birds")
    fields = [TextField("$.name", as_name="name"), NumericField("$.grams", as_name="grams"), TagField("$.home", as_name="home")]
    index.create_index(fields, definition=IndexDefinition(prefix=["bird:"], index_type=IndexType.JSON))
    while int(index.info()["indexing"]):
        time.sleep(0.01)
    found = index.search(Query("redshank @grams:[100 200]").sort_by("grams", asc=False).return_field("name"))
    same([(each.id, each.name) for each in found.docs], [("bird:2", "spotted redshank"), ("bird:1", "common redshank")])
    by_home = AggregateRequest("*").group_by("@home", reducers.sum("@grams").alias("total")).sort_by(Asc("@home"))
    same(index.aggregate(by_home).rows, [["home", "marsh", "total", "285"]])
    same(index.spellcheck("redshunk")["redshunk"][0]["suggestion"], "redshank")
    index.sugadd("names", Suggestion("redshank"))
    same([each.string for each in index.sugget("names", "red")], ["redshank"])


def filters(client):
    client.bf().create("bloom", 0.001, 1000)
    same([client.bf().madd("bloom", "a", "b"), client.bf().mexists("bloom", "a", "c")], [[1, 1], [1, 0]])
    same(client.bf().info("bloom").insertedNum, 2)
    client.cf().add("cuckoo", "a")
    same([client.cf().delete("cuckoo", "a"), client.cf().info("cuckoo").deletedNum], [1, 1])
    client.cms().initbydim("counts", 100, 5)
    same([client.cms().incrby("counts", ["a"], [3]), client.cms().info("counts").count], [[3], 3])
    client.topk().reserve("top", 1, 50, 4, 0.9)
    client.topk().add("top", "a", "b", "b")
    same([client.topk().list("top"), client.topk().info("top").k], [["b"], 1])


async def asynchronous():
    client = redis.asyncio.Redis(host=HOST, port=PORTS[0], **OPTIONS)
    same(await asyncio.gather(client.blpop("jobs"), client.rpush("jobs", "a")), [("jobs", "a"), 1])
    await client.close()


def standalone():
    client = redis.Redis(HOST, PORTS[0], client_name="python", **OPTIONS)
    for check in [data_types, transactions, messages, introspection, documents, filters]:
        check(client)
    asyncio.run(asynchronous())
    fails(redis.AuthenticationError, redis.Redis(HOST, PORTS[0]).ping)


def sentinel():
    sentinels = Sentinel([(HOST, port) for port in PORTS], min_other_sentinels=2, **OPTIONS)
    client = sentinels.master_for("mymaster")
    for check in [data_types, transactions, messages]:
        check(client)
    same(len(sentinels.discover_slaves("mymaster")), 2)
    same(sentinels.slave_for("mymaster").role()[0], "slave")
    for count, event in enumerate(["failover", "crash"], 1):
        client.incr("failovers")
        port = ask_for(event)
        same(eventually(lambda: client.incrby("failovers", 0)), count)
        same(client.info()["tcp_port"], port)


def cluster():
    def connect(ports):
        return RedisCluster(startup_nodes=[ClusterNode(HOST, port) for port in ports], **OPTIONS)

    client = connect(PORTS)
    data_types(client)
    same(client.eval("return redis.call('get', KEYS[1])", 1, "bird"), "rödbena")
    same([client.json().set("doc", "$", [1]), client.json().get("doc")], [True, [1]])
    same(len(client.cluster_nodes()), 6)
    for count, event in enumerate(["failover", "crash"], 1):
        pipeline = client.pipeline()
        for key in KEYS:
            pipeline.incr(key)
        same(pipeline.execute(), [count] * len(KEYS))
        port = ask_for(event)
        same([eventually(lambda: client.incrby(key, 0)) for key in KEYS], [count] * len(KEYS))
        same(client.get_node_from_key(KEY_OF_FIRST_SHARD).port, port)
    # redis-py 4.3 goes on taking a promoted node for a replica, and would not scan it.
    same(sorted(connect([port]).scan_iter("key:*")), sorted(KEYS))


{"standalone": standalone, "sentinel": sentinel, "cluster": cluster}[MODE]()
print("done")

import java.util.*;
import java.util.function.Supplier;
import java.util.stream.*;
import redis.clients.jedis.*;
import redis.clients.jedis.exceptions.*;
import redis.clients.jedis.json.Path2;
import redis.clients.jedis.params.*;
import redis.clients.jedis.resps.Tuple;
import redis.clients.jedis.search.*;
import redis.clients.jedis.search.aggr.*;
import redis.clients.jedis.search.schemafields.*;

/** Uses Jedis 5 as an application would. programs.test.ts says how it is run. */
public class JedisProgram {
  static final Scanner INPUT = new Scanner(System.in);
  static final List<String> EVENTS = List.of("failover", "crash");
  static final List<String> KEYS = IntStream.range(0, 20).mapToObj(i -> "key:" + i).toList();
  static String password;

  public static void main(String[] args) throws Exception {
    password = args[1];
    var addresses = Arrays.stream(args).skip(2).map(port -> HostAndPort.from("127.0.0.1:" + port)).collect(Collectors.toSet());
    switch (args[0]) {
      case "standalone" -> standalone(addresses.iterator().next());
      case "sentinel" -> sentinel(addresses);
      default -> cluster(addresses);
    }
    System.out.println("done");
  }

  static JedisClientConfig config(RedisProtocol protocol) {
    return DefaultJedisClientConfig.builder().protocol(protocol).password(password).clientName("java").timeoutMillis(30_000).build();
  }

  static void same(Object actual, Object expected) {
    if (!Objects.equals(actual, expected)) throw new AssertionError("expected " + expected + ", got " + actual);
  }

  /** An application repeats what a failover has interrupted. */
  static <T> T eventually(Supplier<T> action) throws InterruptedException {
    for (int tries = 0; tries < 300; tries++) {
      try {
        return action.get();
      } catch (JedisException error) {
        Thread.sleep(100);
      }
    }
    return action.get();
  }

  static int askFor(String event) {
    System.out.println(event);
    return INPUT.nextInt();
  }

  static void dataTypes(UnifiedJedis client) {
    client.set("bird", "r\u00f6dbena", SetParams.setParams().ex(100));
    same(client.get("bird"), "r\u00f6dbena");
    client.hset("hash", Map.of("a", "1", "b", "2"));
    same(client.hgetAll("hash"), Map.of("a", "1", "b", "2"));
    same(client.hexpire("hash", 100, "a", "none"), List.of(1L, -2L));
    client.zadd("scores", Map.of("a", 1.5, "b", Double.POSITIVE_INFINITY));
    same(client.zrangeWithScores("scores", 0, -1), List.of(new Tuple("a", 1.5), new Tuple("b", Double.POSITIVE_INFINITY)));
    same(client.bzpopmin(1, "scores").getValue(), new Tuple("a", 1.5));
    client.xgroupCreate("events", "workers", new StreamEntryID(), true);
    var id = client.xadd("events", StreamEntryID.NEW_ENTRY, Map.of("kind", "hatch"));
    var unread = Map.of("events", StreamEntryID.XREADGROUP_UNDELIVERED_ENTRY);
    same(client.xreadGroup("workers", "ann", new XReadGroupParams(), unread).get(0).getValue().get(0).getID(), id);
    same(client.xinfoStreamFull("events").getGroups().get(0).getConsumers().get(0).getName(), "ann");
    same(client.eval("return {redis.call('strlen', KEYS[1]), ARGV[1]}", 1, "bird", "x"), List.of(8L, "x"));
  }

  /** Not for a cluster, where Jedis sends the library to the replicas too, which refuse it. */
  static void functions(UnifiedJedis client) {
    client.functionLoadReplace("#!lua name=birds\nredis.register_function('size', function(keys) return redis.call('hlen', keys[1]) end)");
    same(client.fcall("size", List.of("hash"), List.of()), 2L);
  }

  static void transactions(Jedis client, UnifiedJedis rival) {
    var pipeline = client.pipelined();
    for (int i = 0; i < 1000; i++) pipeline.incr("n");
    same(pipeline.syncAndReturnAll().get(999), 1000L);
    for (boolean isDisturbed : List.of(true, false)) {
      client.watch("n");
      if (isDisturbed) rival.incr("n");
      var transaction = client.multi();
      transaction.incr("n");
      same(transaction.exec(), isDisturbed ? null : List.of(1002L));
    }
  }

  static void messages(UnifiedJedis client) {
    var received = new ArrayList<String>();
    client.subscribe(new JedisPubSub() {
      public void onSubscribe(String channel, int count) {
        client.publish(channel, "hello");
      }

      public void onMessage(String channel, String message) {
        received.add(message);
        unsubscribe();
      }
    }, "news");
    same(received, List.of("hello"));
  }

  /** Jedis parses each of these replies into fields. */
  static void introspection(Jedis client) {
    same(client.clientInfo().contains("lib-name=jedis"), true);
    same(client.aclGetUser("default").getCommands(), "+@all");
    same(client.commandInfo("mset").get("mset").getStep(), 2L);
    same(client.commandDocs("get").get("get").getGroup(), "string");
    same(client.functionList().get(0).getLibraryName(), "birds");
    same(client.memoryStats().get("keys.count"), client.dbSize());
    client.configSet("slowlog-log-slower-than", "0");
    client.echo("slow");
    same(client.slowlogGet(1).get(0).getArgs(), List.of("ECHO", "slow"));
  }

  static void documents(UnifiedJedis client) {
    client.ftCreate("birds", FTCreateParams.createParams().on(IndexDataType.JSON).prefix("bird:"),
        TextField.of("$.name").as("name"), NumericField.of("$.grams").as("grams"), TagField.of("$.home").as("home"));
    client.jsonSetWithEscape("bird:1", Map.of("name", "common redshank", "grams", 120, "home", "marsh", "seen", List.of()));
    client.jsonSetWithEscape("bird:2", Map.of("name", "spotted redshank", "grams", 160, "home", "marsh"));
    same(client.jsonArrAppendWithEscape("bird:1", Path2.of("seen"), "May"), List.of(1L));
    same(client.jsonNumIncrBy("bird:1", Path2.of("grams"), 5).toString().replace(".0", ""), "[125]");
    same(client.jsonGet("bird:1", Path2.of("seen")).toString(), "[[\"May\"]]");
    same(client.jsonType("bird:1", Path2.of("name")), List.of(String.class));

    var found = client.ftSearch("birds", new Query("redshank @grams:[100 200]").setSortBy("grams", false).returnFields("name").setWithScores());
    same(found.getDocuments().stream().map(each -> each.getString("name")).toList(), List.of("spotted redshank", "common redshank"));
    var byHome = new AggregationBuilder("*").groupBy("@home", Reducers.sum("@grams").as("total"));
    same(client.ftAggregate("birds", byHome).getRow(0).getLong("total"), 285L);
    same(client.ftAggregate("birds", byHome.cursor(10)).getRow(0).getString("home"), "marsh");
    same(client.ftInfo("birds").get("index_name"), "birds");
    same(client.ftSpellCheck("birds", "redshunk").get("redshunk").keySet(), Set.of("redshank"));
    client.ftSugAdd("names", "redshank", 1);
    same(client.ftSugGetWithScores("names", "red").get(0).getElement(), "redshank");
    client.ftDropIndex("birds");
  }

  static void filters(UnifiedJedis client) {
    client.bfReserve("bloom", 0.001, 1000);
    same(client.bfMAdd("bloom", "a", "b"), List.of(true, true));
    same(client.bfMExists("bloom", "a", "c"), List.of(true, false));
    same(client.bfInfo("bloom").get("Number of items inserted"), 2L);
    same(List.of(client.cfAdd("cuckoo", "a"), client.cfDel("cuckoo", "a")), List.of(true, true));
    client.cmsInitByDim("counts", 100, 5);
    same(client.cmsIncrBy("counts", Map.of("a", 3L)), List.of(3L));
    client.topkReserve("top", 1);
    client.topkAdd("top", "b", "b");
    same(client.topkListWithCount("top"), Map.of("b", 2L));
    client.tdigestCreate("digest");
    client.tdigestAdd("digest", 1, 2, 3);
    same(client.tdigestQuantile("digest", 0, 1), List.of(1.0, 3.0));
  }

  static void standalone(HostAndPort address) {
    for (var protocol : RedisProtocol.values()) {
      try (var pool = new JedisPooled(address, config(protocol)); var single = new Jedis(address, config(protocol))) {
        pool.flushAll();
        dataTypes(pool);
        functions(pool);
        transactions(single, pool);
        messages(pool);
        introspection(single);
        documents(pool);
        filters(pool);
      }
    }
  }

  static void sentinel(Set<HostAndPort> sentinels) throws InterruptedException {
    var sentinelConfig = DefaultJedisClientConfig.builder().timeoutMillis(30_000).build();
    try (var pool = new JedisSentinelPool("mymaster", sentinels, config(RedisProtocol.RESP2), sentinelConfig);
        var client = new JedisSentineled("mymaster", config(RedisProtocol.RESP3), sentinels, sentinelConfig)) {
      dataTypes(client);
      messages(client);
      for (var event : EVENTS) {
        long count = client.incr("failovers");
        int port = askFor(event);
        same(eventually(() -> client.incrBy("failovers", 0)), count);
        same(eventually(() -> {
          try (var connection = pool.getResource()) {
            return connection.incrBy("failovers", 0);
          }
        }), count);
        same(pool.getCurrentHostMaster().getPort(), port);
      }
    }
  }

  static void cluster(Set<HostAndPort> nodes) throws InterruptedException {
    try (var older = new JedisCluster(nodes, config(RedisProtocol.RESP2)); var newer = new JedisCluster(nodes, config(RedisProtocol.RESP3))) {
      dataTypes(newer);
      messages(older);
      filters(older);
      try (var node = new Jedis(nodes.iterator().next(), config(RedisProtocol.RESP2))) {
        same(node.clusterShards().stream().map(shard -> shard.getNodes().size()).toList(), List.of(2, 2, 2));
      }
      long count = 0;
      for (var event : EVENTS) {
        try (var pipeline = older.pipelined()) {
          KEYS.forEach(pipeline::incr);
        }
        count++;
        int port = askFor(event);
        for (var client : List.of(older, newer)) {
          for (var key : KEYS) same(eventually(() -> client.incrBy(key, 0)), count);
          try (var connection = client.getConnectionFromSlot(0)) {
            same(new Jedis(connection).info("server").contains("tcp_port:" + port), true);
          }
        }
      }
    }
  }
}

using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Net;
using System.Threading;
using StackExchange.Redis;

/// <summary>Uses StackExchange.Redis 1.2 as an application would. programs.test.ts says how it is run.</summary>
static class StackExchangeProgram {
  static readonly string[] Events = { "failover", "crash" };
  static readonly string[] Keys = Enumerable.Range(0, 20).Select(i => "key:" + i).ToArray();
  static string password;

  static void Main(string[] args) {
    password = args[1];
    var ports = args.Skip(2).Select(int.Parse).ToArray();
    if (args[0] == "standalone") Standalone(ports[0]);
    else if (args[0] == "sentinel") Sentinel(ports[0]);
    else Cluster(ports);
    Console.WriteLine("done");
  }

  static ConfigurationOptions OptionsFor(params int[] ports) {
    var options = new ConfigurationOptions {
      Password = password, ClientName = "dotnet", AllowAdmin = true, SyncTimeout = 30000, ConnectTimeout = 5000
    };
    foreach (var port in ports) options.EndPoints.Add(IPAddress.Loopback, port);
    return options;
  }

  static void Same<T>(T actual, T expected) {
    if (!Equals(actual, expected)) throw new Exception($"expected {expected}, got {actual}");
  }

  /// <summary>An application repeats what a failover has interrupted.</summary>
  static T Eventually<T>(Func<T> action) {
    for (var tries = 0; tries < 300; tries++) {
      try {
        return action();
      } catch (RedisException) {
        Thread.Sleep(100);
      }
    }
    return action();
  }

  static int AskFor(string name) {
    Console.WriteLine(name);
    return int.Parse(Console.ReadLine());
  }

  static void DataTypes(IDatabase db) {
    db.StringSet("bird", "r\u00f6dbena", TimeSpan.FromSeconds(100));
    Same((string)db.StringGetWithExpiry("bird").Value, "r\u00f6dbena");
    db.HashSet("hash", new[] { new HashEntry("a", 1), new HashEntry("b", 2) });
    Same(db.HashScan("hash").Sum(entry => (int)entry.Value), 3);
    db.SortedSetAdd("scores", new[] { new SortedSetEntry("a", 1.5), new SortedSetEntry("b", double.PositiveInfinity) });
    Same(db.SortedSetRangeByRankWithScores("scores").Last().Score, double.PositiveInfinity);
    db.GeoAdd("places", 2.35, 48.85, "Paris");
    Same((string)db.GeoRadius("places", 2.3, 48.8, 10, GeoUnit.Kilometers).Single().Member, "Paris");
    Same((int)db.ScriptEvaluate("return redis.call('strlen', KEYS[1])", new RedisKey[] { "bird" }), 8);
    Same(db.LockTake("lock", "ann", TimeSpan.FromSeconds(100)), true);
    Same(db.LockRelease("lock", "bob"), false);
    Same(db.LockRelease("lock", "ann"), true);
  }

  static void Transactions(IDatabase db) {
    var sums = Enumerable.Range(0, 1000).Select(_ => db.StringIncrementAsync("n")).ToArray();
    Same(sums.Last().Result, 1000L);
    foreach (var expected in new[] { 999, 1000 }) {
      var transaction = db.CreateTransaction();
      transaction.AddCondition(Condition.StringEqual("n", expected));
      transaction.StringIncrementAsync("n");
      Same(transaction.Execute(), expected == 1000);
    }
  }

  static void Messages(ISubscriber subscriber) {
    var received = new BlockingCollection<string>();
    subscriber.Subscribe("news.*", (channel, message) => received.Add(message));
    subscriber.Publish("news.birds", "hello");
    Same(received.Take(), "hello");
  }

  static void Use(ConnectionMultiplexer client) {
    DataTypes(client.GetDatabase());
    Transactions(client.GetDatabase());
    Messages(client.GetSubscriber());
  }

  static void Standalone(int port) {
    using (var client = ConnectionMultiplexer.Connect(OptionsFor(port))) {
      Use(client);
      var server = client.GetServer(IPAddress.Loopback, port);
      Same(server.Version, new Version(7, 4, 0));
      Same(server.Keys().LongCount(), server.DatabaseSize());
      Same(server.ClientList().Count(each => each.Name == "dotnet"), 2);
      server.ConfigSet("slowlog-log-slower-than", "0");
      client.GetDatabase().KeyType("bird");
      Same(string.Join(" ", server.SlowlogGet(1).Single().Arguments), "TYPE bird");
    }
  }

  /// <summary>This version leaves it to the application to ask a Sentinel.</summary>
  static void Sentinel(int port) {
    var options = OptionsFor(port);
    options.CommandMap = CommandMap.Sentinel;
    options.Password = null;
    options.TieBreaker = "";
    using (var sentinels = ConnectionMultiplexer.Connect(options)) {
      var sentinel = sentinels.GetServer(IPAddress.Loopback, port);
      Func<int> primaryPort = () => ((IPEndPoint)sentinel.SentinelGetMasterAddressByName("mymaster")).Port;
      Same(sentinel.SentinelSlaves("mymaster").Length, 2);
      var client = ConnectionMultiplexer.Connect(OptionsFor(primaryPort()));
      Use(client);
      foreach (var name in Events) {
        var count = client.GetDatabase().StringIncrement("failovers");
        var promoted = AskFor(name);
        while (primaryPort() != promoted) Thread.Sleep(100);
        client.Dispose();
        client = ConnectionMultiplexer.Connect(OptionsFor(promoted));
        Same(Eventually(() => client.GetDatabase().StringIncrement("failovers", 0)), count);
      }
      client.Dispose();
    }
  }

  static void Cluster(int[] ports) {
    using (var client = ConnectionMultiplexer.Connect(OptionsFor(ports))) {
      var db = client.GetDatabase();
      Use(client);
      Same(client.GetServer(IPAddress.Loopback, ports[0]).ClusterNodes().Nodes.Count(node => node.IsSlave), 3);
      long count = 0;
      foreach (var name in Events) {
        count++;
        foreach (var key in Keys) Same(db.StringIncrement(key), count);
        var promoted = AskFor(name);
        client.Configure();
        foreach (var key in Keys) Same(Eventually(() => db.StringIncrement(key, 0)), count);
        Same(((IPEndPoint)db.IdentifyEndpoint(Keys[0])).Port, promoted);
      }
    }
  }
}

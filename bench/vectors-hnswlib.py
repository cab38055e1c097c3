"""hnswlib's side of bench/vectors.ts. Reads the vectors and then the queries, and also finds the true neighbours."""
import json
import statistics
import sys
import time

import hnswlib
import numpy

dimensions, count, k, *efs = map(int, sys.argv[1:])
rows = numpy.frombuffer(sys.stdin.buffer.read(), dtype="<f4").reshape(-1, dimensions)
vectors, queries = rows[:count], rows[count:]

exact = vectors.astype("f8")
squares = (exact * exact).sum(axis=1)
truth = [numpy.argpartition(squares - 2 * (exact @ query), k)[:k].tolist() for query in queries]

index = hnswlib.Index(space="l2", dim=dimensions)
index.init_index(max_elements=count, M=16, ef_construction=200)
index.set_num_threads(1)
start = time.process_time()
index.add_items(vectors)
build_seconds = time.process_time() - start


def measure(ef):
    index.set_ef(ef)
    times = []
    for _ in range(5):
        start = time.process_time()
        found, _ = index.knn_query(queries, k=k)
        times.append(time.process_time() - start)
    hits = sum(len(set(labels.tolist()) & set(wanted)) for labels, wanted in zip(found, truth))
    return {"recall": hits / (len(queries) * k), "microseconds": statistics.median(times) * 1e6 / len(queries)}


json.dump({"truth": truth, "buildSeconds": build_seconds, "results": [measure(ef) for ef in efs]}, sys.stdout)

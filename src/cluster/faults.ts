import type { ClusterFaults } from "../engine/cluster.ts";
import { CommandError } from "../protocol/errors.ts";
import { PACKET_TYPES } from "./bus/packet.ts";
import type { Cluster } from "./cluster.ts";

/** What DEBUG does to a node's bus. */
export function faultsOf({ bus, topology }: Cluster): ClusterFaults {
  return {
    dropPackets(typeNumber: number): void {
      bus.droppedType = PACKET_TYPES[typeNumber];
    },
    closeLinks(direction, nodeId): void {
      const node = nodeId === undefined ? undefined : topology.nodes.get(nodeId);
      if (nodeId !== undefined && node === undefined) throw new CommandError(`ERR Unknown node ${nodeId}`);
      for (const link of bus.links) {
        const isInDirection = direction === "ALL" || link.isInbound === (direction === "FROM");
        if (isInDirection && (node === undefined || link.node === node)) link.close();
      }
    },
  };
}

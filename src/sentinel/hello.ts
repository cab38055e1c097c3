/**
 * What a Sentinel tells the others about itself and one group, directly and through each of the group's nodes:
 *
 *   ip,port,id,current epoch,group name,primary's ip,primary's port,config epoch
 */
import { type Address, parseAddress } from "./address.ts";

export { HELLO_CHANNEL } from "../engine/replication.ts";

export interface Hello<Place = Address> {
  readonly sender: Place;
  readonly id: string;
  readonly epoch: number;
  readonly groupName: string;
  readonly primary: Place;
  readonly configEpoch: number;
}

export function isSentinelId(text: string): boolean {
  return /^[\w-]{40}$/.test(text);
}

/** A comma would split a hello, and a space an event. */
export function isGroupName(text: string): boolean {
  return /^[!-+\--~\x80-\xff]{1,512}$/.test(text);
}

export function parseEpoch(text: string): number | undefined {
  return /^\d+$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : undefined;
}

export function formatHello(hello: Hello<Pick<Address, "host" | "port">>): string {
  const { sender, id, epoch, groupName, primary, configEpoch } = hello;
  return `${sender.host},${sender.port},${id},${epoch},${groupName},${primary.host},${primary.port},${configEpoch}`;
}

export function parseHello(text: string): Hello | undefined {
  const fields = text.split(",", 9);
  if (fields.length !== 8) return undefined;
  const [id, groupName] = [fields[2], fields[4]];
  const [sender, primary] = [parseAddress(fields[0], fields[1]), parseAddress(fields[5], fields[6])];
  const [epoch, configEpoch] = [parseEpoch(fields[3]), parseEpoch(fields[7])];
  if (!sender || !primary || epoch === undefined || configEpoch === undefined || !isSentinelId(id)) return undefined;
  return { sender, id, epoch, groupName, primary, configEpoch };
}

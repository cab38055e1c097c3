import type { Reply } from "../../module-api/index.ts";

/** A reply that is made of data. A bigint is an integer, a number a double, and an object a map. */
export type Report = string | number | bigint | readonly Report[] | { readonly [name: string]: Report };

export function writeReport(reply: Reply, report: Report): void {
  if (typeof report === "bigint") return reply.integer(Number(report));
  if (typeof report === "number") return reply.double(report);
  if (typeof report === "string") return /[\r\n]/.test(report) ? reply.bulkText(report) : reply.status(report);
  if (Array.isArray(report)) reply.array(report.length);
  else reply.map(Object.keys(report).length);
  for (const part of Array.isArray(report) ? report : Object.entries(report).flat()) writeReport(reply, part);
}

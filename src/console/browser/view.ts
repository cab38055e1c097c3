import type { Bytes } from "./bytes.ts";
import type { Status } from "./status.ts";

export type Place = { db: number; key?: Bytes };

export interface ViewProps {
  isShown: boolean;
  status: Status;
  /** The chosen database and key, which the views share. */
  place: Place;
  setPlace(place: Place): void;
}

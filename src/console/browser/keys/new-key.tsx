import type { Bytes } from "../bytes.ts";
import type { Session } from "../session.ts";
import type { Question } from "../ui/dialog.tsx";
import { Button } from "../ui/parts.tsx";
import { COLLECTIONS, type Collection } from "./collections.tsx";
import { StoredKey } from "./stored-key.ts";
import { KEY_TYPES } from "./types.tsx";

/** A key begins with its first value. */
const FIRST_VALUES: Record<string, Collection["adding"]> = {
  string: {
    fields: [{ label: "Value", kind: "multiline" }],
    plan:
      (key, [value]) =>
      async () => [["SET", key, value]],
  },
  ...Object.fromEntries(Object.entries(COLLECTIONS).map(([type, collection]) => [type, collection?.adding])),
  "ReJSON-RL": {
    fields: [{ label: "Document", value: "{}", kind: "multiline" }],
    plan:
      (key, [document]) =>
      async () => [["JSON.SET", key, "$", document]],
  },
};

export function askForNewKey(
  ask: (question: Question) => void,
  session: Session,
  db: number,
  onMade: (name: Bytes, type: string) => void,
): void {
  function askForValue(type: string): void {
    const { fields, plan } = FIRST_VALUES[type] as NonNullable<Collection["adding"]>;
    ask({
      title: `New key: ${KEY_TYPES[type]?.label}`,
      fields: [{ label: "Name" }, ...fields],
      action: "Create",
      async submit([name, ...values]) {
        await new StoredKey(session, db, name).change(async (connection) => {
          if ((await connection.call("EXISTS", name)) !== 0) throw new Error("A key with that name exists.");
          return plan(name, values)(connection);
        });
        onMade(name, type);
      },
    });
  }

  const choices = Object.keys(FIRST_VALUES).map((type) => (
    <Button key={type} onClick={() => askForValue(type)}>
      {KEY_TYPES[type]?.label}
    </Button>
  ));
  ask({ title: "New key", message: <div class="choices">{choices}</div> });
}

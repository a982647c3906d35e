import type { Sql } from "./database.ts";

export async function readSetting<Value>(db: Sql, name: string): Promise<Value | undefined> {
  const row = await db.selectFrom("settings").select("value").where("name", "=", name).executeTakeFirst();
  return row?.value as Value | undefined;
}

export async function writeSetting(db: Sql, name: string, setting: unknown): Promise<void> {
  const value = JSON.stringify(setting);
  await db
    .insertInto("settings")
    .values({ name, value })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
    .execute();
}

import type { Database } from "../db/database.ts";
import { translateDatabaseError } from "../db/database-errors.ts";
import { migrate } from "../db/migrate.ts";

/** Migrates, and says which database it was if that fails for want of a connection. */
export async function prepareDatabase(db: Database, description: string): Promise<void> {
  try {
    await migrate(db);
  } catch (error) {
    if (translateDatabaseError(error)?.code !== "database-unavailable") throw error;
    const { message, code } = error as NodeJS.ErrnoException;
    throw new Error(`Cannot use ${description}: ${message || code}. Check DATABASE_URL, and that the server runs.`);
  }
}

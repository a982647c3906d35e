import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdir, rm, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import type { Site } from "./engine.ts";

const lockName = /^lock-[0-9a-f]{8}\.sock$/;

/**
 * Keeps a second process out of a data folder, and returns the release.
 * The lock is a listening socket: unlike a process id, it dies with its owner and means the same in every container.
 * Each contender listens first and looks for others second, so two can never both win.
 */
export async function lockFolder({ folder, socketFolder }: Site): Promise<() => Promise<void>> {
  // A socket's path is limited to about 100 bytes.
  const shortcut = join(socketFolder, "folder");
  await symlink(folder, shortcut);
  const own = `lock-${randomBytes(4).toString("hex")}.sock`;
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(join(shortcut, own)), "listening");
  const release = async (): Promise<void> => {
    await once(server.close(), "close");
    await rm(join(folder, own), { force: true });
  };

  for (const other of (await readdir(folder)).filter((name) => lockName.test(name) && name !== own)) {
    if (await isHeld(join(shortcut, other))) {
      await release();
      throw new Error(`${folder} is in use by another odp process. Stop that one, or choose another --data-dir.`);
    }
    await rm(join(folder, other), { force: true });
  }
  return release;
}

async function isHeld(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    return !["ECONNREFUSED", "ENOENT", "ENOTSOCK"].includes((error as NodeJS.ErrnoException).code ?? "");
  } finally {
    socket.destroy();
  }
}

import { ConnectionError, type FileBody, isProblem, type OdpClient, type Posted } from "../../client/client.ts";
import { randomKey } from "../../client/transport.ts";
import { UserError } from "../service/user-error.ts";

/**
 * Posts a file under one Idempotency-Key until an answer says that it is stored. So trying again after a lost answer
 * doubles nothing, even after a reload, while posting the file once more on purpose does post it.
 */
export async function postOnce(client: OdpClient, name: string, file: FileBody & { body: File }): Promise<Posted> {
  const note = JSON.stringify(["post", name, file.body.name, file.body.size, file.body.lastModified]);
  const idempotencyKey = sessionStorage.getItem(note) ?? randomKey();
  sessionStorage.setItem(note, idempotencyKey);
  try {
    const posted = await client.changes.postFile(name, file, { idempotencyKey });
    sessionStorage.removeItem(note);
    return posted;
  } catch (error) {
    if (error instanceof ConnectionError)
      throw new UserError("No answer came", "The rows may have been stored. Post again: they are stored only once.");
    if (!isProblem(error, "idempotency-conflict")) throw error;
    sessionStorage.removeItem(note);
    const message =
      "An earlier post of it did arrive, with other options. Post again only to store its rows a second time.";
    throw new UserError("The file is stored already", message);
  }
}

import { asConnectionError } from "../client/errors.ts";
import type { RowFormat } from "../client/types.ts";
import { RowOutput, type RowOutputOptions } from "./row-output.ts";
import { showProgress } from "./terminal/progress.ts";

/** Prints a stream of rows, or replaces a file with it. */
export async function printRows(
  options: RowOutputOptions,
  stream: (format: RowFormat) => Promise<Response>,
): Promise<void> {
  showProgress("Reading rows");
  const output = await RowOutput.open(options, true);
  try {
    const response = await stream(output.reader.format);
    await output
      .writeResponse(response)
      .catch((error) => Promise.reject(asConnectionError(error, "The rows were cut")));
    output.commit();
  } finally {
    await output.close();
  }
}

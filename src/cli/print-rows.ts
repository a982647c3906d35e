import { asConnectionError } from "../client/errors.ts";
import type { RowFormat } from "../client/types.ts";
import { RowOutput, type RowOutputOptions, rowFormats } from "./row-output.ts";
import { showProgress } from "./terminal/progress.ts";

/** Prints a stream of rows, or replaces a file with it. */
export async function printRows(
  options: RowOutputOptions,
  stream: (format: RowFormat) => Promise<Response>,
): Promise<void> {
  showProgress("Reading rows");
  // A refusal comes before the file is touched.
  const response = await stream(rowFormats(options).wire);
  const output = await RowOutput.open(options, false);
  try {
    await output
      .writeResponse(response)
      .catch((error) => Promise.reject(asConnectionError(error, "The rows were cut")));
    await output.commit();
  } finally {
    await output.close();
  }
}

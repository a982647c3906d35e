import { putDataSource } from "../provider/datasources.ts";
import type { Sample } from "./install-samples.ts";
import { seedRows, standardContent } from "./standard-content.ts";
import { ticketSamples } from "./tickets.ts";

/** What `--demo` installs, in this order. */
export const sampleContent: Sample[] = [
  ...standardContent.map(
    ({ name, definition, sampleRows }): Sample => ({
      name,
      async install(provider) {
        const { source } = await putDataSource(provider, name, definition);
        await seedRows(provider, source, sampleRows());
      },
    }),
  ),
  ...ticketSamples,
];

import * as everything from "odp-provider";
import { OdpClient } from "odp-provider/client";
import { defineExtractor } from "odp-provider/extractor";
import { startProvider } from "odp-provider/testing";

const { fields } = defineExtractor({
  fields: [{ name: "VBELN", type: "NUMC", length: 6, key: true }],
  extract: () => [[{ VBELN: "4711" }]],
});

const { url, stop } = await startProvider();
try {
  const client: everything.OdpClient = new OdpClient({ url });
  await client.datasources.define("ZORDERS", { fields });
  await new everything.OdpClient({ url }).changes.post("ZORDERS", [{ VBELN: "4711" }]);
  for await (const { rows } of client.pull({ datasource: "ZORDERS", subscriber: "TEST" })) console.log(rows[0].VBELN);
} finally {
  await stop();
}

// A type that did not resolve would let these through.
export const mistakes = () => [
  // @ts-expect-error
  new OdpClient({ url }).datasources.define("ZORDERS", { deltaProcess: "NONE" }),
  // @ts-expect-error
  defineExtractor({ fields: [{ name: "VBELN", type: "NONE" }], extract: () => [] }),
  // @ts-expect-error
  startProvider({ engine: "sqlite" }),
];

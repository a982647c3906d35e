import { defineExtractor } from "odp-provider/extractor";

export default defineExtractor({
  connection: "samples",
  fields: [
    { name: "KUNNR", type: "CHAR", length: 10, key: true, conversion: "ALPHA" },
    { name: "WAERK", type: "CUKY", key: true },
    { name: "NETWR", type: "CURR", length: 17, unitField: "WAERK" },
  ],

  async *extract({ connection, selection, log }) {
    log.info(`Called with ${selection.length} ranges.`);
    const where = await connection.where({ KUNNR: "kunnr", WAERK: "waerk" });
    yield* connection.packages(`
      select kunnr, waerk, sum(netwr) as netwr from vbak where ${where} group by kunnr, waerk order by kunnr, waerk`);
  },
});

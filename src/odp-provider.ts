export * from "./client/client.ts";
export * from "./extractors/functions/define-extractor.ts";

export * from "./client/client.ts";
export * from "./sources/function/define-extractor.ts";

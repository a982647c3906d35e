// The Docker image's health check. TLS can be turned on by a flag, which this process cannot see, so it tries both.
import http from "node:http";
import https from "node:https";

const host = process.env.ODP_HOST || "127.0.0.1";
const call = {
  host: { "0.0.0.0": "127.0.0.1", "::": "::1" }[host] ?? host,
  port: process.env.ODP_PORT || 8000,
  path: "/health/ready",
  // The certificate names the service as others reach it, and the call carries no secret.
  rejectUnauthorized: false,
};

function statusOver(protocol: typeof http | typeof https): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    protocol.get(call, ({ statusCode }) => resolve(statusCode)).on("error", reject);
  });
}

const status = await statusOver(http).catch(() => statusOver(https));
process.exit(status === 200 ? 0 : 1);

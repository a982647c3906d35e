// libpq's connection parameters: those of a URL, then those of its service, then those of the environment.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { sessionKinds } from "./client.ts";

interface Rule {
  /** The environment variable that stands in for it. */
  variable?: string;
  /** The values that can be honoured. By default any. */
  values?: readonly string[] | { pattern: RegExp; called: string };
}

const whole = { pattern: /^\d+$/, called: "a whole number" };
const oneHost = { pattern: /^[^,]*$/, called: "one host, not a list" };

const rules = {
  host: { variable: "PGHOST", values: oneHost },
  hostaddr: { variable: "PGHOSTADDR", values: oneHost },
  port: { variable: "PGPORT", values: { pattern: /^\d{1,5}$/, called: "one number" } },
  dbname: { variable: "PGDATABASE" },
  user: { variable: "PGUSER" },
  password: { variable: "PGPASSWORD" },
  service: { variable: "PGSERVICE" },
  options: { variable: "PGOPTIONS" },
  application_name: { variable: "PGAPPNAME" },
  fallback_application_name: {},
  connect_timeout: { variable: "PGCONNECT_TIMEOUT", values: whole },
  keepalives: { values: ["0", "1"] },
  keepalives_idle: { values: whole },
  client_encoding: { values: { pattern: /^utf-?8$/i, called: "UTF8" } },
  target_session_attrs: { variable: "PGTARGETSESSIONATTRS", values: ["any", "prefer-standby", ...sessionKinds] },
  load_balance_hosts: { values: ["disable", "random"] },
  channel_binding: { variable: "PGCHANNELBINDING", values: ["disable", "prefer", "require"] },
  gssencmode: { variable: "PGGSSENCMODE", values: ["disable", "prefer"] },
  sslmode: { variable: "PGSSLMODE", values: ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] },
  sslrootcert: { variable: "PGSSLROOTCERT" },
  sslcert: { variable: "PGSSLCERT" },
  sslkey: { variable: "PGSSLKEY" },
  sslpassword: {},
  sslsni: { values: ["1"] },
  sslcompression: { values: ["0"] },
  sslnegotiation: { values: ["postgres"] },
  // These are not libpq's. The first is the service's own, and the others are common in addresses for Node.
  pool_size: {},
  statement_timeout: { values: whole },
  lock_timeout: { values: whole },
  idle_in_transaction_session_timeout: { values: whole },
} satisfies Record<string, Rule>;

export type Parameters = { [Name in keyof typeof rules]?: string };

/** Values of `ssl` and `sslmode` that drivers other than libpq have made common. */
const sslSynonyms: Record<string, string> = {
  true: "require",
  1: "require",
  "no-verify": "require",
  false: "disable",
  0: "disable",
};

/** Refuses a parameter that cannot be honoured. No error repeats a value, as it may be part of a password. */
export function readParameters(url: string, origin: string, env: NodeJS.ProcessEnv): Parameters {
  const { ssl, ...inUrl } = splitUrl(url, origin);
  const inEnvironment = Object.entries(rules).map(([name, { variable }]: [string, Rule]) => [
    name,
    variable && env[variable],
  ]);
  const service = inUrl.service ?? env.PGSERVICE;
  const sources = [
    inEnvironment,
    service ? readService(service, origin, env) : [],
    [["sslmode", ssl]],
    Object.entries(inUrl),
  ];
  const given: Record<string, string> = Object.fromEntries(sources.flat().filter(([, value]) => value));
  if (given.sslmode) given.sslmode = sslSynonyms[given.sslmode] ?? given.sslmode;
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(rules, name))
      throw new Error(
        `The parameter ${name} in ${origin} is not supported. These are: ${Object.keys(rules).join(", ")}.`,
      );
    const { values }: Rule = rules[name as keyof Parameters];
    if (!values || ("pattern" in values ? values.pattern.test(value) : values.includes(value))) continue;
    throw new Error(
      `${name} in ${origin} must be ${"pattern" in values ? values.called : `one of: ${values.join(", ")}`}.`,
    );
  }
  return given;
}

const urlPattern =
  /^postgres(?:ql)?:\/\/(?:(?<user>[^:@/]*)(?::(?<password>[^/]*))?@)?(?:\[(?<ipv6>[^\]]*)\]|(?<host>[^:/?]*))(?::(?<port>\d*)(?<more>,[^/?]*)?)?(?:\/(?<dbname>[^?]*))?(?:\?(?<query>.*))?$/is;

/** Unlike in a web address, a plus is no blank, and a hash begins no fragment. */
function splitUrl(url: string, origin: string): Record<string, string | undefined> {
  const malformed = new Error(
    `${origin} must look like postgresql://user:password@host:5432/database, with special characters percent-encoded.`,
  );
  const parts = urlPattern.exec(url)?.groups;
  if (!parts) throw malformed;
  const { ipv6, host = ipv6, more = "", query, ...others } = parts;
  const pairs = (query ? query.replace(/&$/, "").split("&") : []).map((pair) =>
    /^([\w%]+)=(.*)$/s.exec(pair)?.slice(1),
  );
  try {
    const all = [...Object.entries({ ...others, host: host + more }), ...(pairs as string[][])].filter(
      ([, value]) => value,
    );
    return Object.fromEntries(all.map((pair) => pair.map((text) => decodeURIComponent(text!))));
  } catch {
    throw malformed;
  }
}

function readService(service: string, origin: string, env: NodeJS.ProcessEnv): string[][] {
  const own = env.PGSERVICEFILE ?? join(env.HOME ?? homedir(), ".pg_service.conf");
  const files = [own, join(env.PGSYSCONFDIR ?? "/etc/postgresql-common", "pg_service.conf")];
  for (const file of files.filter((path) => existsSync(path))) {
    const lines = readFileSync(file, "utf8")
      .split("\n")
      .map((line) => line.trim());
    const start = lines.indexOf(`[${service}]`);
    if (start < 0) continue;
    const end = lines.findIndex((line, at) => at > start && line.startsWith("["));
    return lines
      .slice(start + 1, end < 0 ? undefined : end)
      .filter((line) => /^[^#]/.test(line))
      .map((line) => {
        const pair = /^(\w+)=(.*)$/.exec(line);
        if (!pair) throw new Error(`The service ${service} in ${file} has a line that is not name=value.`);
        return pair.slice(1);
      });
  }
  throw new Error(`The service ${service} of ${origin} is in neither ${files.join(" nor ")}.`);
}

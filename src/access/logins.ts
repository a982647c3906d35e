import { createHmac, randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Clock } from "../model/clock.ts";
import { OdpError } from "../model/errors.ts";
import { LoginThrottle } from "./login-throttle.ts";
import { matchesHash, unmatchableHash } from "./password-hash.ts";
import type { Principal } from "./principal.ts";
import { longestUserName, type Users } from "./users.ts";

const failuresPerName = 10;
const failuresPerAddress = 60;
const verifiedForMs = 5 * 60_000;

export interface Credentials {
  name: string;
  password: string;
}

/** Checks passwords. Failures count against the caller's address, so nobody can lock a user out from elsewhere. */
export class Logins {
  readonly #users: Users;
  readonly #perName: LoginThrottle;
  readonly #perAddress: LoginThrottle;
  /** scrypt is slow on purpose, and Basic sends the password with every call. Calls that arrive together share one check. */
  readonly #checks = new LRUCache<string, Promise<boolean>>({ max: 10_000, ttl: verifiedForMs });
  readonly #secret = randomBytes(32);

  constructor(users: Users, clock: Clock) {
    this.#users = users;
    this.#perName = new LoginThrottle(failuresPerName, clock);
    this.#perAddress = new LoginThrottle(failuresPerAddress, clock);
  }

  async verify({ name, password }: Credentials, address: string): Promise<Principal> {
    const caller = `${address} ${name.slice(0, longestUserName + 1)}`;
    // Even a remembered password must wait, or the answer would tell a right guess from a wrong one.
    this.#perName.check(caller);
    const user = await this.#users.find(name);
    const hash = user?.passwordHash ?? unmatchableHash;
    // Guesses that arrived together may have used up the allowance meanwhile.
    this.#perName.check(caller);

    // The stored hash is part of the key, so a new password ends what was remembered of the old one.
    const key = createHmac("sha256", this.#secret)
      .update(JSON.stringify([name, hash, password]))
      .digest("base64");
    let check = this.#checks.get(key);
    if (!check) {
      const refunds = [this.#perName.charge(caller), this.#perAddress.charge(address)];
      check = matchesHash(password, hash).then((matches) => {
        if (matches) for (const refund of refunds) refund();
        else this.#checks.delete(key);
        return matches;
      });
      this.#checks.set(key, check);
    }
    if (!(await check) || !user) throw new OdpError("unauthorized", "The name or the password is wrong.");
    return { name, roles: user.roles, datasources: user.datasources };
  }
}

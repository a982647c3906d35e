import { type DataSource, isProblem, type OdpClient, type Request, type Subscription } from "../client/client.ts";
import { OdpError } from "../model/errors.ts";
import { bindingFor, endSubscription, requireSameSource, subscriberType } from "./binding.ts";
import { BrokenChain, fitOf, recordOf } from "./continuity.ts";
import type { LoadedRequest } from "./shipment.ts";
import { type Overlap, Shipment } from "./shipment.ts";
import type { Binding, LockedTarget } from "./target.ts";
import {
  conflict,
  defaultMaxErrors,
  defaultPackageSize,
  deltaUpdate,
  type RunOptions,
  type Transfer,
} from "./transfer.ts";

interface Round {
  /** To be confirmed once the target has committed. */
  request: Request;
  loaded?: LoadedRequest | undefined;
  /** It was open before the round, so there may be later changes. */
  stale: boolean;
}

/** Opens a subscription's next request and loads what the target lacks of it, all under the target's lock. */
export class DeltaRound {
  readonly #client: OdpClient;
  readonly #transfer: Transfer;
  readonly #target: LockedTarget;
  readonly #options: RunOptions;
  #leftOpen: number | null = null;

  constructor(client: OdpClient, transfer: Transfer, target: LockedTarget, options: RunOptions) {
    this.#client = client;
    this.#transfer = transfer;
    this.#target = target;
    this.#options = options;
  }

  async run(name: string): Promise<Round> {
    const [target, transfer] = [this.#target, this.#transfer];
    requireSameSource(target, name, transfer);
    const source = await this.#describe();
    const update = deltaUpdate(source, transfer.update ?? this.#keptUpdate(source));
    const binding = await bindingFor(target, transfer, source, update);
    if (!target.last) {
      if (transfer.initialData === false) return this.#firstDelta(name, binding);
      if (!transfer.replace && (await target.hasRows())) {
        throw conflict(`${name} holds rows that no delta can build on. Add --replace to put the init in their place.`);
      }
      return this.#init(binding, await this.#subscribeAfresh(binding));
    }
    try {
      return await this.#continueFrom(target.last, binding);
    } catch (error) {
      const why = whyBroken(error);
      if (!transfer.replace) {
        throw new OdpError(
          isProblem(error, "data-reorganized") ? "data-reorganized" : "incompatible-change",
          `${name} cannot be continued: ${why}. Nothing was changed. Add --replace to put a new init in the place of its rows.`,
        );
      }
      this.#options.onNotice?.(`${name} cannot be continued: ${why}. A new init takes the place of its rows.`);
      await endSubscription(this.#client, binding, this.#options.signal);
      return this.#init(binding, await this.#subscribe(binding));
    }
  }

  async #continueFrom(last: LoadedRequest, binding: Binding): Promise<Round> {
    const [client, { signal, onNotice }] = [this.#client, this.#options];
    const kept = this.#target.binding!;
    if (kept.update !== binding.update) throw new BrokenChain(`it was loaded with --update ${kept.update}`);
    if (kept.format !== binding.format) throw new BrokenChain(`it was loaded with --format ${kept.format}`);
    const record = await recordOf(client, last, signal);
    const subscription = await this.#subscribe(binding);
    if (subscription.id !== record.subscription) throw new BrokenChain("its subscription was made anew");

    for (;;) {
      const request = await this.#open(subscription);
      if (request.id === last.id) {
        if (request.fetched) return this.#round(request);
        // A provider that was restored has forgotten the fetching, and would refuse the confirm.
        await client.requests.cancel(request.id, { signal });
        continue;
      }
      if (request.mode === "init") {
        // One init in the place of another loses nothing, while deltas may hold what the source has forgotten.
        if (last.mode === "init") return this.#load(request, binding);
        throw new BrokenChain("the subscription was rewound to its init");
      }
      const fit = await fitOf(client, this.#target, last, request, signal);
      if ("overlap" in fit) {
        if (fit.overlap)
          onNotice?.(`Request ${request.id} starts before the target's position. What it repeats is skipped.`);
        return request.rows > 0 ? this.#load(request, binding, fit.overlap) : this.#round(request);
      }
      onNotice?.(`${fit.why}, so the pointer goes back before it.`);
      await client.subscriptions.rewind(subscription.id, fit.rewindTo, { signal });
    }
  }

  /** A target without a ledger has no use for a subscription that is past its init. */
  async #subscribeAfresh(binding: Binding): Promise<Subscription> {
    try {
      const subscription = await this.#subscribe(binding);
      if (subscription.status === "new") return subscription;
    } catch (error) {
      if (!isProblem(error, "subscription-conflict")) throw error;
    }
    await endSubscription(this.#client, binding, this.#options.signal);
    return this.#subscribe(binding);
  }

  async #init(binding: Binding, subscription: Subscription): Promise<Round> {
    const request = await this.#open(subscription);
    // A waiting copy's long poll can open an init, and one without rows is confirmed at once.
    if (request.mode !== "init") return this.#init(binding, await this.#subscribeAfresh(binding));
    return this.#load(request, binding);
  }

  /** Until a delta has rows the ledger stays empty, and the subscription alone knows where the changes begin. */
  async #firstDelta(name: string, binding: Binding): Promise<Round> {
    const request = await this.#open(await this.#subscribe(binding));
    if (request.mode === "init" || request.previous !== null) {
      throw conflict(
        `The subscription of ${name} was begun earlier, and the target lacks its requests. ` +
          `Load with --replace in the place of --no-initial-data, or end subscription ${request.subscription} to go on without them.`,
      );
    }
    return request.rows > 0 ? this.#load(request, binding) : this.#round(request);
  }

  async #subscribe({ datasource, subscriber, process }: Binding): Promise<Subscription> {
    const { selection, fields, initialData } = this.#transfer;
    const wanted = { datasource, subscriberType, subscriber, process, selection, fields, initialData };
    const subscription = await this.#client.subscriptions.create(wanted, { signal: this.#options.signal });
    this.#leftOpen = subscription.openRequest;
    return subscription;
  }

  async #open({ id }: Subscription): Promise<Request> {
    const [{ requests }, { signal, onProgress }] = [this.#client, this.#options];
    const opened = await requests.open(
      id,
      { packageSize: this.#transfer.packageSize ?? defaultPackageSize },
      { signal },
    );
    return requests.settle(opened, { signal, onProgress: (running) => onProgress?.(running, 0) });
  }

  async #load(request: Request, binding: Binding, overlap?: Overlap): Promise<Round> {
    // The request may have fields that were added since the round began.
    const shipment = new Shipment(this.#client, await this.#describe(), request, this.#options, overlap);
    const { maxErrors = defaultMaxErrors } = this.#transfer;
    return this.#round(
      request,
      await this.#target.load(shipment, { binding, replace: request.mode === "init", maxErrors }),
    );
  }

  #round(request: Request, loaded?: LoadedRequest): Round {
    return { request, loaded, stale: request.id === this.#leftOpen };
  }

  /** Only where both updates give right totals is there a choice to remember. */
  #keptUpdate({ deltaProcess }: DataSource): Binding["update"] | undefined {
    const open = deltaProcess === "ABR" || deltaProcess.startsWith("NEW");
    return open && this.#target.last ? this.#target.binding?.update : undefined;
  }

  #describe(): Promise<DataSource> {
    return this.#client.datasources.get(this.#transfer.datasource, { signal: this.#options.signal });
  }
}

/** Throws the error on, unless a new init would mend it. */
function whyBroken(error: unknown): string {
  if (error instanceof BrokenChain) return error.message;
  if (isProblem(error, "data-reorganized")) return "the queue no longer has the changes that it lacks";
  if (isProblem(error, "subscription-conflict")) return "it was loaded with another selection, field list or user";
  throw error;
}

import { addRule, deleteRule, deleteRules, listRules, noSuchRule } from "../../lab/fault-rules.ts";
import { clearJournal, keptEntries, readJournal } from "../../lab/journal.ts";
import type { Lab } from "../../lab/lab.ts";
import type { Api } from "../api.ts";
import { idParams, noContent, pageOf, pageQuery } from "../contract/common.ts";
import { fault, journalEntry, journalQuery, newFault } from "../contract/lab.ts";
import { parseId } from "../reach.ts";

const tags = ["Lab (with --lab)"];
const config = { needs: "operator" } as const;

/** What happens to clients' calls, and the record of them. */
export function labFaultRoutes(api: Api, { provider }: Lab): void {
  const db = provider.queues.db.sql;

  api.route({
    method: "POST",
    url: "/v1/lab/faults",
    config,
    schema: {
      tags,
      summary: "Add a fault rule",
      description: "Rules of different kinds combine. Those of one kind take turns, oldest first.",
      body: newFault,
      response: { 201: fault },
    },
    handler: async ({ body }, reply) => reply.code(201).send(await addRule(db, body.match, body.effect, body.times)),
  });

  api.route({
    method: "GET",
    url: "/v1/lab/faults",
    config,
    schema: {
      tags,
      summary: "List fault rules, and how often each fired",
      querystring: pageQuery,
      response: { 200: pageOf(fault) },
    },
    handler: ({ query }) => listRules(db, query),
  });

  api.route({
    method: "DELETE",
    url: "/v1/lab/faults",
    config,
    schema: { tags, summary: "Delete all fault rules", response: { 204: noContent } },
    async handler(_, reply) {
      await deleteRules(db);
      return reply.code(204).send();
    },
  });

  api.route({
    method: "DELETE",
    url: "/v1/lab/faults/:id",
    config,
    schema: { tags, summary: "Delete a fault rule", params: idParams, response: { 204: noContent } },
    async handler({ params }, reply) {
      await deleteRule(db, parseId(params.id, noSuchRule));
      return reply.code(204).send();
    },
  });

  api.route({
    method: "GET",
    url: "/v1/lab/journal",
    config,
    schema: {
      tags,
      summary: "List the calls that clients made, oldest first",
      description: `The last ${keptEntries.toLocaleString("en")} are kept.`,
      querystring: journalQuery,
      response: { 200: pageOf(journalEntry) },
    },
    handler: ({ query }) => readJournal(db, query),
  });

  api.route({
    method: "DELETE",
    url: "/v1/lab/journal",
    config,
    schema: { tags, summary: "Empty the journal", response: { 204: noContent } },
    async handler(_, reply) {
      await clearJournal(db);
      return reply.code(204).send();
    },
  });
}

import { setTimeout } from "node:timers/promises";
import pg from "pg";

/** A writer's older orders are deleted, with their items. */
export const keptOrders = 50;
export const itemsOf = (number: number) => 1 + (number % 4);
export const amountOf = (number: number, position: number) => (number * 7 + position) % 1000;

/** Each transaction writes to all four tables, and what it writes follows from its number. `journal` has no key. */
export const shopSchema = `
  create table public.totals (writer integer primary key, number integer not null);
  create table public.orders (writer integer, number integer, status text not null, primary key (writer, number));
  create table public.items (writer integer, number integer, position integer, amount integer not null, primary key (writer, number, position));
  create table public.journal (writer integer, number integer);
  create function public.next_order(own integer) returns void language plpgsql as $$
  declare next integer;
  begin
    insert into totals values (own, 1) on conflict (writer) do update set number = totals.number + 1 returning number into next;
    insert into orders values (own, next, 'open');
    insert into items select own, next, n, (next * 7 + n) % 1000 from generate_series(1, 1 + next % 4) as n;
    update orders set status = 'shipped' where writer = own and number = next - 1;
    delete from items where writer = own and number = next - ${keptOrders};
    delete from orders where writer = own and number = next - ${keptOrders};
    insert into journal values (own, next);
  end $$`;

/** A slot cannot be dropped while it is read, so this fails if an instance is quicker to come back. */
export const dropSlot = `select pg_terminate_backend(active_pid, 5000) from pg_replication_slots;
  select pg_drop_replication_slot(slot_name) from pg_replication_slots`;

/** Goes on through any outage. The source numbers the orders, so a commit whose answer was lost does no harm. */
export async function writeOrders(url: string, writer: number, isDone: () => boolean) {
  const pool = new pg.Pool({ connectionString: url, max: 1 }).on("error", () => {});
  while (!isDone()) {
    await pool.query("select next_order($1)", [writer]).catch(() => setTimeout(100));
    await setTimeout(10);
  }
  await pool.end();
}

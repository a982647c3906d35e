import type { DatabaseAccess } from "../../store/db/engines/engine.ts";
import { PostgresClient } from "../../store/postgres/client.ts";

export const sampleConnection = "samples";

/** A whole number from 0 to below `range` that depends only on the seed, on any version of Postgres. */
const pick = (seed: string, range: number): string => `(('x' || left(md5(${seed}), 7))::bit(28)::integer % ${range})`;

const tables = `
  create table if not exists sflight (
    mandt varchar(3), carrid varchar(3), connid varchar(4), fldate date,
    price numeric(15, 2), currency varchar(5), planetype varchar(10), seatsmax integer, seatsocc integer, paymentsum numeric(17, 2),
    seatsmax_b integer, seatsocc_b integer, seatsmax_f integer, seatsocc_f integer,
    primary key (mandt, carrid, connid, fldate));
  create table if not exists sbook (
    mandt varchar(3), carrid varchar(3), connid varchar(4), fldate date, bookid varchar(8),
    customid varchar(8), class varchar(1), luggweight numeric(8, 4), wunit varchar(3), loccuram numeric(15, 2), loccurkey varchar(5),
    order_date date, cancelled varchar(1),
    primary key (mandt, carrid, connid, fldate, bookid));
  create table if not exists vbak (
    mandt varchar(3), vbeln varchar(10), erdat date, erzet time(0), ernam varchar(12), audat date, vbtyp varchar(1), auart varchar(4),
    netwr numeric(15, 2), waerk varchar(5), vkorg varchar(4), vtweg varchar(2), kunnr varchar(10), aedat date,
    primary key (mandt, vbeln));
  create index if not exists vbak_by_erdat on vbak (erdat);
  create index if not exists vbak_by_aedat on vbak (aedat);`;

/** Every third day, across the end of a year that has 53 weeks. Some seats are not sold, and some bookings are cancelled. */
const flights = `
  with routes (carrid, connid, price, currency, wunit, planetype, seats, seats_b, seats_f) as (values
    ('LH', '0400', 666.00, 'EUR', 'KG', 'A320-200', 48, 10, 4), ('LH', '2402', 242.00, 'EUR', 'KG', 'A319-100', 36, 6, 0),
    ('AZ', '0555', 185.50, 'EUR', 'KG', 'A319-100', 36, 6, 2), ('AA', '0017', 422.94, 'USD', 'LB', '737-800', 44, 8, 4),
    ('UA', '0941', 879.82, 'USD', 'KG', '767-200', 56, 12, 4), ('SQ', '0002', 2320.04, 'SGD', 'KG', 'A340-600', 60, 14, 6)),
  schedule as (select *, date '2026-11-02' + 3 * turn + connid::integer % 3 as fldate from routes, generate_series(0, 39) as turn),
  seats as (
    select *, concat(carrid, connid, '/', turn, '/', seat) as seed,
           case when seat <= seats then 'Y' when seat <= seats + seats_b then 'C' else 'F' end as class
    from schedule, generate_series(1, seats + seats_b + seats_f) as seat),
  bookings as (
    insert into sbook
    select '100', carrid, connid, fldate, lpad((turn * 100 + seat)::text, 8, '0'), lpad((1 + ${pick("seed || 'who'", 4000)})::text, 8, '0'), class,
           ${pick("seed || 'bag'", 300)} / 10.0, wunit,
           round(price * (100 - 5 * ${pick("seed || 'rebate'", 4)}) / 100, 2), currency,
           fldate - 1 - ${pick("seed || 'when'", 90)}, case when ${pick("seed || 'cancelled'", 20)} = 0 then 'X' else '' end
    from seats where ${pick("seed", 100)} < case class when 'F' then 40 else 75 end and not exists (select from sflight)
    returning *)
  insert into sflight
  select '100', carrid, connid, fldate, price, currency, planetype, seats, count(*) filter (where class = 'Y'), sum(loccuram),
         seats_b, count(*) filter (where class = 'C'), seats_f, count(*) filter (where class = 'F')
  from schedule join bookings using (carrid, connid, fldate) where cancelled = ''
  group by carrid, connid, fldate, price, currency, planetype, seats, seats_b, seats_f`;

/** Five orders for each day up to $1. The first of each day is changed three days later. */
const orders = `
  insert into vbak
  select '100', lpad((100000 + 10 * day + place)::text, 10, '0'), erdat, time '08:00' + ${pick("seed || 'at'", 36_000)} * interval '1 second',
         (array['SALES01', 'SALES02', 'EDI_BATCH'])[1 + ${pick("seed || 'by'", 3)}], erdat, 'C', (array['TA', 'SO'])[1 + ${pick("seed || 'type'", 2)}],
         (5000 + ${pick("seed || changed", 2_000_000)}) / 100.0, (array['EUR', 'USD'])[1 + place % 2], (array['1000', '3000'])[1 + place % 2], '10',
         lpad((1000 + ${pick("seed || 'for'", 50)})::text, 10, '0'), case when changed then erdat + 3 end
  from generate_series(0, $1::date - date '2026-01-01') as day, generate_series(1, 5) as place,
       lateral (select date '2026-01-01' + day as erdat, concat(day, '/', place) as seed) as known,
       lateral (select place = 1 and erdat + 3 <= $1::date as changed) as later
  on conflict (mandt, vbeln) do update set netwr = excluded.netwr, aedat = excluded.aedat where vbak.aedat is null and excluded.aedat is not null`;

/** Makes the tables if they are missing, and brings the orders up to today. The same day always gives the same rows. */
export async function fillSampleDatabase(
  { connection }: Pick<DatabaseAccess, "connection">,
  today: string,
): Promise<void> {
  const client = new PostgresClient(connection);
  await client.connect();
  try {
    await client.query(`begin; ${tables}; ${flights}`);
    await client.query(orders, [today]);
    await client.query("analyze sflight, sbook, vbak; commit");
  } finally {
    await client.end();
  }
}

import type { SeededRandom } from "../../src/core/seeded-random.ts";

/** A column by its role in the model, whatever it is called by now. */
type Column = "price" | "label" | "no";

const retypes: Record<string, [type: string, using: (column: string) => string]> = {
  numeric: ["text", (column) => `${column}::text`],
  text: ["numeric(12,2)", (column) => `${column}::numeric`],
};

/**
 * A source that is written to and migrated at random. Each of its transactions keeps two things true: the balances add
 * up to the amounts of the lines, and each product has as many prices as it says.
 */
export class MigratingShop {
  readonly tables = {
    team: "team",
    member: "member",
    product: "product",
    price: "price",
    line: "line",
    tally: "tally",
  };
  /** Tables that come and go. */
  extras: string[] = [];
  readonly dropped: string[] = [];
  readonly #random: SeededRandom;
  readonly #columns: Record<Column, string> = { price: "amount", label: "label", no: "no" };
  #added: string[] = [];
  #next = 100;
  #priceType = "numeric";
  #keyType = "integer";
  #widenings = 0;
  #hasWideKey = false;

  constructor(random: SeededRandom) {
    this.#random = random;
  }

  static readonly schema = (year: string) => `
    create schema sales;
    create table team (id integer primary key, captain integer, place integer not null unique, balance integer not null default 0);
    create table member (id integer primary key, team integer not null references team on delete cascade);
    alter table team add foreign key (captain) references member on delete set null;
    create table product (id integer primary key, sku text not null unique, prices integer not null, label varchar(8));
    create table price (sku text not null references product (sku) on update cascade on delete cascade, no integer, amount numeric(8,2), primary key (sku, no));
    create table line (day date not null, year integer ${year}, no integer,
      team integer references team on delete set null, amount integer not null, primary key (year, no));
    create table tally (amount integer); alter table tally replica identity full`;

  static readonly rows = `
    insert into team select n, null, n from generate_series(1, 4) as n;
    insert into member select n, n from generate_series(1, 4) as n; update team set captain = id;
    insert into product select n, 's' || n, 2, 'first' from generate_series(1, 4) as n;
    insert into price select 's' || n, no, n from generate_series(1, 4) as n, generate_series(1, 2) as no`;

  transaction(): string {
    const { team, member, product, price, line, tally } = this.tables;
    const random = this.#random;
    const [id, amount, sku] = [this.#next++, random.integer(1, 9), `'s${random.integer(1, 4)}'`];
    const [key, no] = [this.#keyType === "integer" ? `${id}` : `'${id}'`, this.#columns.no];
    const at = (place: number): string => `(select id from ${team} where place = ${place})`;
    const [one, other] = [random.integer(1, 2), random.integer(3, 4)];
    const relist = `insert into ${product} (id, sku, prices) values (${id}, ${sku}, 1); insert into ${price} (sku, no, ${this.#columns.price}) values (${sku}, 1, ${amount})`;
    return random.pick([
      `insert into ${line} (day, year, ${no}, team, amount) values ('${2020 + (id % 3)}-01-01', ${2020 + (id % 3)}, ${Math.floor(id / 3)}, ${at(one)}, ${amount});
       update ${team} set balance = balance + ${amount} where place = ${one}; insert into ${tally} (amount) values (${amount})`,
      `with gone as (delete from ${line} where ctid = (select min(ctid) from ${line}) returning amount),
         untallied as (delete from ${tally} where ctid = (select min(ctid) from ${tally} where amount = (table gone)))
       update ${team} set balance = balance - coalesce((table gone), 0) where place = ${other}`,
      `delete from ${product} where sku = ${sku}; ${relist}`,
      `update ${product} set sku = 'old${id}' where sku = ${sku}; ${relist}`,
      `update ${product} set ${this.#columns.label} = 'l${id}' where sku = ${sku}; delete from ${product} where sku like 'old%' and id % 3 = ${id % 3}`,
      `update ${team} set place = -place where place in (${one}, ${other}); update ${team} set place = ${one + other} + place where place < 0`,
      `with gone as (delete from ${team} where place = ${one} returning balance) insert into ${team} (id, place, balance) select ${key}, ${one}, balance from gone;
       insert into ${member} values (${id}, ${key}); update ${team} set captain = ${id} where place = ${one}`,
      ...this.#added.map((column) => `update ${product} set ${column} = ${amount} where sku = ${sku}`),
      ...this.extras.map((table) => `insert into ${table} values (${id})`),
    ]);
  }

  /** One for each line of the manual's table, by name. Each gives its statements, and counts as done. */
  readonly migrations: Record<string, () => string> = {
    "add a column": () => {
      this.#added.push(`added_${this.#next++}`);
      return `alter table ${this.tables.product} add ${this.#added.at(-1)} integer ${this.#random.pick(["", "not null default 7"])}`;
    },
    "drop a column": () =>
      this.#added.length > 0 ? `alter table ${this.tables.product} drop ${this.#added.shift()}` : "select",
    "rename a column": () => {
      const [role, table] = this.#random.pick([
        ["price", "price"],
        ["label", "product"],
        ["no", "line"],
      ] as const);
      const was = this.#columns[role];
      this.#columns[role] = `${role}_${this.#next++}`;
      return `alter table ${this.tables[table]} rename ${was} to ${this.#columns[role]}`;
    },
    "widen a column": () =>
      this.#random.pick([
        `alter table ${this.tables.product} alter ${this.#columns.label} type varchar(${9 + this.#widenings++})`,
        `alter table ${this.tables.team} alter balance type bigint`,
        `alter table ${this.tables.line} alter ${this.#columns.no} type bigint`,
        `alter table ${this.tables.tally} alter amount type bigint`,
      ]),
    "retype a column": () => {
      const [type, using] = retypes[this.#priceType]!;
      this.#priceType = type.split("(")[0]!;
      return `alter table ${this.tables.price} alter ${this.#columns.price} type ${type} using ${using(this.#columns.price)}`;
    },
    "retype a key": () => {
      const { team, member, line } = this.tables;
      const type = this.#keyType === "integer" ? "text" : "integer";
      this.#keyType = type;
      return `alter table ${member} drop constraint member_team_fkey, alter team type ${type} using team::${type};
        alter table ${line} drop constraint line_team_fkey, alter team type ${type} using team::${type};
        alter table ${team} alter id type ${type} using id::${type};
        alter table ${member} add constraint member_team_fkey foreign key (team) references ${team} on delete cascade;
        alter table ${line} add constraint line_team_fkey foreign key (team) references ${team} on delete set null`;
    },
    "change a key": () => {
      this.#hasWideKey = !this.#hasWideKey;
      return `alter table ${this.tables.product} drop constraint product_pkey, add constraint product_pkey primary key (${this.#hasWideKey ? "sku, id" : "id"})`;
    },
    "rename a table": () => {
      const role = this.#random.pick(["team", "product", "price", "tally"] as const);
      const was = this.tables[role];
      this.tables[role] = was.replace(/\w+$/, `${role}_${this.#next++}`);
      return `alter table ${was} rename to ${this.tables[role].split(".").at(-1)}`;
    },
    "move a table": () => {
      const role = this.#random.pick(["member", "product", "line"] as const);
      const was = this.tables[role];
      this.tables[role] = was.includes(".") ? was.replace("sales.", "") : `sales.${was}`;
      return `alter table ${was} set schema ${was.includes(".") ? "public" : "sales"}`;
    },
    "swap a table": () => {
      const { tally } = this.tables;
      return `create table fresh as table ${tally}; alter table fresh replica identity full; drop table ${tally}; alter table fresh rename to ${tally}`;
    },
    "add a table": () => {
      this.extras.push(`extra_${this.#next++}`);
      return `create table ${this.extras.at(-1)} (id integer primary key)`;
    },
    "drop a table": () => (this.extras.length > 0 ? `drop table ${this.extras.shift()}` : "select"),
  };
}

import type { Command } from "commander";

const flags = {
  "--format <format>": "json, ndjson, delimited, fixed or xlsx",
  "--encoding <name>": "such as windows-1252 (default: utf-8)",
  "--separator <character>": "or the word tab",
  "--quote <character>": "empty for none",
  "--widths <list>": "of the columns of a fixed-length file, such as 15,60,3",
  "--sheet <name>": "of a workbook",
  "--header-rows <count>": "lines above the data; 0 if there is no header",
  "--footer-rows <count>": "rows below the data, such as totals",
  "--match-by <way>": "name or position",
  "--decimal-notation <mark>": "point (1,234.56) or comma (1.234,56)",
  "--date-format <pattern>": "such as DD/MM/YYYY",
};

const names = Object.keys(flags).map((flag) =>
  flag.slice(2, flag.indexOf(" ")).replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()),
);

export function withFileOptions(command: Command): Command {
  command.optionsGroup("Reading the file (worked out from it, unless given):");
  for (const [flag, description] of Object.entries(flags)) command.option(flag, description);
  return command.optionsGroup("Options:");
}

export function fileOptionsOf(options: object): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(options).filter(([name]) => names.includes(name)));
}

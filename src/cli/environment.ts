import { type Command, InvalidArgumentError, type Option } from "commander";

const switches = new Map([
  ...["true", "1", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "0", "no", "off"].map((word) => [word, false] as const),
]);

/**
 * Gives each flag that the command line left out the value of its variable: ODP_DATA_DIR for --data-dir.
 * Commander's own support would take ODP_DEMO=false for a yes, and an empty variable for a value.
 */
export function readEnvironment(command: Command): void {
  for (const option of command.options.filter(({ negate }) => !negate)) {
    const variable = `ODP_${option.name().toUpperCase().replaceAll("-", "_")}`;
    const text = process.env[variable];
    if (!text || command.getOptionValueSource(option.attributeName()) === "cli") continue;
    try {
      command.setOptionValueWithSource(option.attributeName(), parse(option, text), "env");
    } catch (error) {
      command.error(`error: ${variable} is invalid. ${(error as Error).message}`);
    }
  }
}

function parse(option: Option, text: string): unknown {
  const asSwitch = switches.get(text.toLowerCase());
  if (!option.required && asSwitch !== undefined) return asSwitch;
  if (option.isBoolean()) throw new InvalidArgumentError("It must be true or false.");
  return option.parseArg ? option.parseArg(text, option.defaultValue) : text;
}

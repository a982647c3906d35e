import type { DefinitionInput, DeltaProcessName, FieldInput } from "../../model/definition.ts";
import { OdpError } from "../../model/errors.ts";
import { refuseDefinition } from "../../model/normalize-definition.ts";
import { changeColumns, companions } from "../../model/odata-names.ts";
import { isNumeric } from "../../types/field.ts";
import { abapTypeOf } from "./abap-type.ts";
import type { EdmxService, EdmxSet, EdmxType } from "./read-edmx.ts";

interface MirrorOptions {
  name?: string | undefined;
  key?: string[] | undefined;
  deltaProcess?: DeltaProcessName | undefined;
  service?: string | undefined;
  /** Which set to take, if the service has several. */
  entitySet?: string | undefined;
}

/** A push DataSource that is served under the same names as a set of another service. */
export function mirrorDefinition(
  service: EdmxService,
  options: MirrorOptions,
): { name: string; definition: DefinitionInput } {
  const set = chooseSet(service, options.entitySet);
  const { type } = set;
  if (type.baseType)
    refuseDefinition([{ field: set.name, message: `inherits from ${type.baseType}, which is not supported` }]);
  const unkeyed = fieldsOf(type);
  const original = type.key.map((name) => name.toUpperCase());
  const key = options.key?.map((name) => name.toUpperCase()) ?? storedKey(unkeyed, original);
  const unknown = key.filter((name) => !unkeyed.some((field) => field.name === name));
  if (unknown.length > 0)
    refuseDefinition(unknown.map((field) => ({ field, message: `is in the key, but no field of ${set.name}` })));

  const fields = unkeyed.map((field) => (key.includes(field.name) ? { ...field, key: true, keyFigure: false } : field));
  const declared = fields.filter((field) => field.key).map(({ name }) => name);
  // A key that lacks a stored key field would not tell rows apart.
  const advertises =
    String(original) !== String(declared) && key.length > 0 && key.every((name) => original.includes(name));
  const respelled = type.properties
    .filter(({ name }) => name !== name.toUpperCase())
    .map(({ name }) => [name.toUpperCase(), name]);
  const odata = {
    service: options.service ?? service.name,
    entitySet: set.name,
    ...(advertises && { key: original }),
    ...(respelled.length > 0 && { properties: Object.fromEntries(respelled) }),
  };
  return {
    name: options.name ?? set.name.replace(/^(?:Entity|Facts|Attr)Of(?=.)/, ""),
    definition: {
      description: set.label ?? type.label,
      semantics: set.name.startsWith("AttrOf") ? "attributes" : "transaction",
      deltaProcess: options.deltaProcess,
      odata,
      fields,
    },
  };
}

/** Beside the one set that tracks changes, a service often has value helps. */
function chooseSet({ sets }: EdmxService, wanted: string | undefined): EdmxSet {
  const own = sets.filter(({ name }) => !name.startsWith(companions.deltaLinks));
  const tracked = own.filter(({ tracksChanges }) => tracksChanges);
  const likely = tracked.length > 0 ? tracked : own;
  const [chosen, ...others] = wanted === undefined ? likely : own.filter(({ name }) => name === wanted);
  if (chosen && others.length === 0) return chosen;
  const reason =
    wanted === undefined ? `The service has ${own.length} entity sets` : `The service has no entity set ${wanted}`;
  const names = own.slice(0, 50).map(({ name }) => name);
  throw new OdpError("invalid-request", `${reason}. Choose one with ?entitySet=: ${names.join(", ")}.`);
}

function fieldsOf({ properties }: EdmxType): FieldInput[] {
  const own = properties.filter(({ name }) => !changeColumns.includes(name));
  const byName = new Map(own.map((property) => [property.name, property]));
  const errors: { field: string; message: string }[] = [];
  const fields = own.flatMap((property): FieldInput[] => {
    const { name } = property;
    const unit = byName.get(property.unit ?? "");
    const typed = abapTypeOf(property, unit);
    if ("problem" in typed) {
      errors.push({ field: name, message: typed.problem });
      return [];
    }
    const role = property["aggregation-role"] ?? (unit ? "measure" : "dimension");
    const keyFigure = role === "measure" && isNumeric(typed);
    const selectable = property.filterable !== "false";
    return [
      { name: name.toUpperCase(), ...typed, label: property.label, keyFigure, selectable, unitField: unit?.name },
    ];
  });
  if (errors.length > 0) refuseDefinition(errors);
  return fields;
}

/** BW declares every property as key. Stored that way, a changed amount would be a second row and not an update. */
function storedKey(fields: FieldInput[], original: string[]): string[] {
  const key = original.filter((name) => !changeColumns.includes(name));
  if (!fields.every(({ name }) => key.includes(name))) return key;
  return fields.filter(({ keyFigure }) => !keyFigure).map(({ name }) => name);
}

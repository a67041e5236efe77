// One operation of the reference: its scope, parameters, body and replies.

import { fill, h } from "../../lib/dom.js";
import { badge, table } from "../../lib/widgets.js";

/** Descriptions mark code with backticks. */
export const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));

export function operationBody({ description, security, parameters, requestBody, responses }, schemas) {
  const scope = security[0]?.bearer[0];
  const contents = (label, content) =>
    content
      ? Object.entries(content).map(([media, { schema }]) => member(label, schema, media, schemas, label !== "Error"))
      : h("div", { class: "member" }, h("code", null, label));
  const part = (title, ...children) => h("section", null, h("h3", null, title), children);
  return [
    h("p", null, scope ? ["Needs the scope ", h("code", null, scope), ". "] : "Needs no token. ", prose(description)),
    parameters.length > 0 && part("Parameters", table(PARAMETER_COLUMNS, parameters)),
    requestBody && part("Request", contents("Body", requestBody.content)),
    part(
      "Replies",
      Object.entries(responses).map(([status, reply]) =>
        contents(status === "default" ? "Error" : `${status} ${reply.description}`, reply.content),
      ),
    ),
  ];
}

const PARAMETER_COLUMNS = [
  ["Name", ({ name, required }) => [h("code", null, name), " ", required && badge("required")], "tight"],
  ["In", (parameter) => parameter.in, "tight"],
  ["Type", ({ schema }) => h("code", { class: "type" }, typeOf(schema))],
  ["Meaning", ({ description, schema }) => [prose(description), " ", h("span", { class: "muted" }, limitsOf(schema))]],
];

const nameIn = (reference) => reference.split("/").pop();
const optionsOf = (schema) => schema.anyOf ?? schema.oneOf;

function typeOf(schema) {
  if (schema.$ref) return nameIn(schema.$ref);
  if (optionsOf(schema)) return optionsOf(schema).map(typeOf).join(" | ");
  if (schema.enum || "const" in schema) return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(" | ");
  if (schema.type === "array") return `list of ${typeOf(schema.items ?? {})}`;
  return schema.format ?? schema.type ?? "any";
}

function limitsOf({ default: usual, minimum, maximum }) {
  return [
    (usual ?? "") !== "" && `Default ${JSON.stringify(usual)}.`,
    minimum !== undefined && `At least ${minimum}.`,
    maximum !== undefined && `At most ${maximum}.`,
  ].filter(Boolean).join(" ");
}

/** The objects that a value of this schema can be, or be a list of. */
function objectsIn(schema, schemas) {
  if (schema.$ref) return objectsIn(schemas[nameIn(schema.$ref)], schemas);
  if (schema.properties) return [schema];
  return (optionsOf(schema) ?? (schema.items ? [schema.items] : [])).flatMap((inner) => objectsIn(inner, schemas));
}

/** Fields are built on unfolding, because a schema may contain itself. */
function member(name, schema, remark, schemas, open = false) {
  const line = [h("code", null, name), h("code", { class: "type" }, typeOf(schema)), h("span", { class: "muted" }, remark)];
  const objects = objectsIn(schema, schemas);
  if (!objects.length) return h("div", { class: "member" }, line);
  const fieldsOf = ({ properties, required = [] }) =>
    Object.entries(properties).map(([key, inner]) => {
      const about = [prose(inner.description), " ", limitsOf(inner) || (!required.includes(key) && "Optional.")];
      return member(key, inner, about, schemas);
    });
  const fields = h("div", { class: "members" });
  const ontoggle = () => fields.hasChildNodes() || fill(fields, objects.map(fieldsOf));
  return h("details", { open, ontoggle }, h("summary", { class: "member" }, line), fields);
}

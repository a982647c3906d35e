import { SaxesParser } from "saxes";

interface XmlNode {
  /** Without its prefix. */
  name: string;
  namespace: string;
  attributes: Record<string, string>;
  children: XmlNode[];
  text: string;
}

/** saxes throws on anything that XML 1.0 or its namespaces forbid. */
export function parseXml(xml: string) {
  const open: XmlNode[] = [{ name: "", namespace: "", attributes: {}, children: [], text: "" }];
  const parser = new SaxesParser({ xmlns: true });
  parser.on("opentag", (tag) => {
    const attributes = Object.fromEntries(Object.values(tag.attributes).map(({ name, value }) => [name, value]));
    const node = { name: tag.local, namespace: tag.uri, attributes, children: [], text: "" };
    open.at(-1)!.children.push(node);
    open.push(node);
  });
  parser.on("text", (text) => (open.at(-1)!.text += text));
  parser.on("closetag", () => open.pop());
  parser.write(xml).close();
  return open[0]!.children[0]!;
}

export function all(node: XmlNode, name: string): XmlNode[] {
  return node.children.flatMap((child) => [...(child.name === name ? [child] : []), ...all(child, name)]);
}

export function propertiesOf(entry: XmlNode) {
  const { children } = all(entry, "properties").at(-1)!;
  return Object.fromEntries(children.map(({ name, text, attributes }) => [name, attributes["m:null"] ? null : text]));
}

/** Made absolute by xml:base. */
export function linkOf(feed: XmlNode, rel: string) {
  const href = feed.children.find(({ attributes }) => attributes.rel === rel)?.attributes.href;
  return href && feed.attributes["xml:base"] + href;
}

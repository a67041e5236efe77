// One node in place of several: a collapsed pipeline, or a bundle of a hub's neighbours.

import { kindOf, kindOfRun, worstKind } from "./kinds.js";
import { idsIn } from "./place.js";

const LARGEST_FAN = 15;

/**
 * The graph as it is drawn. `standIns` leads from a member to its group, and `groups` also has those that are open,
 * so that they can be closed.
 */
export function grouped(graph, place) {
  const drawn = { start: graph.start, nodes: graph.nodes, edges: graph.edges, standIns: new Map(), groups: new Map() };
  const open = new Set(idsIn(place.open));
  const kept = new Set([...graph.asked, ...open]);
  collapsePipelines(drawn, graph, place, kept);
  bundleHubs(drawn, kept);
  return { ...drawn, start: standInFor(graph.start, drawn), byId: new Map(drawn.nodes.map((node) => [node.id, node])) };
}

/** The drawn node that is this one, or holds it. */
export function standInFor(id, { standIns }) {
  while (standIns.has(id)) id = standIns.get(id);
  return id;
}

function collapsePipelines(drawn, graph, place, kept) {
  const closed = new Set(idsIn(place.closed));
  for (const [rootId, steps] of Map.groupBy(graph.nodes.filter(({ root }) => root), ({ root }) => root)) {
    const root = graph.byId.get(rootId) ?? graph.related.get(rootId);
    if (!root) continue;
    const id = `pipeline-${rootId}`;
    const jobs = graph.byId.has(rootId) ? [root, ...steps] : steps;
    const ids = new Set(jobs.map((job) => job.id));
    const written = new Set(drawn.edges.filter(({ type, from }) => type === "writes" && ids.has(from)).map(({ to }) => to));
    const isOwnRead = ({ type, from, to }) => type === "reads" && written.has(from) && ids.has(to);
    const own = new Set(drawn.edges.filter(isOwnRead).map(({ from }) => from));
    // Collapsed around the start, a pipeline would hide what comes before it and what after.
    const isWorthIt = steps.length > 1 && !graph.asked.some((each) => ids.has(each) || own.has(each));
    const isOpen = kept.has(id) || !(closed.has(id) || place.parents === "grouped" || (!place.parents && isWorthIt));
    const shared = new Set(drawn.edges.filter(({ from, to }) => !ids.has(from) && !ids.has(to)).flatMap(({ from, to }) => [from, to]));
    const isInside = (table) => !shared.has(table.id) && !kept.has(table.id) && !table.more.length;
    const tables = [...own].map((each) => graph.byId.get(each)).filter(isInside);
    const group = { id, type: "pipeline", name: root.name, namespace: root.namespace, root, isOpen, ...summary(steps, drawn), tables };
    group.kind = worstKind([group.kind, kindOf(root)].filter((kind) => kind !== "unknown"));
    drawn.groups.set(id, group);
    if (isOpen) continue;
    drawn.edges = drawn.edges.filter((edge) => !isOwnRead(edge));
    replace(drawn, [...jobs, ...tables], group);
  }
}

/** Outwards from the start. A bundle of readers is itself a hub, so what they write becomes the next bundle. */
function bundleHubs(drawn, kept) {
  let [byId, ends] = indexOf(drawn);
  const first = standInFor(drawn.start, drawn);
  // A walk from a job in a view without jobs has no node for its start.
  const waiting = byId.has(first) ? [first] : drawn.nodes.filter(({ depth }) => depth <= 1).map(({ id }) => id);
  const seen = new Set(waiting);
  for (const hub of waiting) {
    for (const [side, near, far] of [["downstream", "from", "to"], ["upstream", "to", "from"]]) {
      const neighbours = () => [...new Set((ends[near].get(hub) ?? []).map((edge) => edge[far]))].filter((id) => !seen.has(id));
      const loose = neighbours().filter((id) => !kept.has(id)).map((id) => byId.get(id));
      for (const [noun, members] of Map.groupBy(loose, nounOf)) {
        if (members.length <= LARGEST_FAN) continue;
        const id = `${hub}-${side}-${noun}s`;
        const name = `${members.length.toLocaleString("en-US")} ${noun}s`;
        const group = { id, type: "bundle", name, namespace: `${side} of ${byId.get(hub).name}`, isOpen: kept.has(id), ...summary(members, drawn) };
        drawn.groups.set(id, group);
        if (group.isOpen) continue;
        replace(drawn, members, group);
        [byId, ends] = indexOf(drawn);
      }
      for (const id of neighbours()) {
        seen.add(id);
        waiting.push(id);
      }
    }
  }
}

const nounOf = (node) => node.noun ?? (node.type === "dataset" ? "dataset" : "job");

function indexOf({ nodes, edges }) {
  const ends = { from: Map.groupBy(edges, ({ from }) => from), to: Map.groupBy(edges, ({ to }) => to) };
  return [new Map(nodes.map((node) => [node.id, node])), ends];
}

/** A job counts as failed by its last run or its last write of any output, and a dataset by a last write to it. */
function summary(nodes, { edges }) {
  const isFailure = (kind) => kind === "fail" || kind === "partial";
  const failedEnds = new Set(
    edges
      .filter(({ lastRun }) => isFailure(kindOfRun(lastRun)))
      .flatMap(({ type, from, to }) => (type === "writes" ? [from, to] : [to])),
  );
  const failed = new Set(nodes.filter((node) => failedEnds.has(node.id) || isFailure(kindOf(node))));
  return {
    members: [...failed, ...nodes.filter((node) => !failed.has(node))],
    noun: nounOf(nodes[0]),
    failed: failed.size,
    kind: failed.size ? "fail" : worstKind(nodes.map(kindOf)),
    more: [...new Set(nodes.flatMap(({ more }) => more))],
    beyondGap: nodes.filter(({ isBeyondGap }) => isBeyondGap).length,
    isBeyondGap: nodes.every(({ isBeyondGap }) => isBeyondGap),
  };
}

function replace(drawn, members, group) {
  for (const { id } of members) drawn.standIns.set(id, group.id);
  drawn.nodes = [...drawn.nodes.filter(({ id }) => !drawn.standIns.has(id)), group];
  const moved = drawn.edges
    .map((edge) => ({ ...edge, from: standInFor(edge.from, drawn), to: standInFor(edge.to, drawn) }))
    .filter(({ from, to }) => from !== group.id || to !== group.id);
  drawn.edges = [...Map.groupBy(moved, ({ type, from, to }) => `${type} ${from} ${to}`).values()].map(combined);
}

/** One run's success must not hide another's failure. */
function combined(edges) {
  const runs = edges.map(({ lastRun }) => lastRun).filter(Boolean);
  const worst = worstKind(runs.map(kindOfRun));
  return {
    ...edges[0],
    current: edges.some(({ current }) => current),
    lastRun: runs.find((run) => kindOfRun(run) === worst),
    since: edges.every(({ since }) => since === edges[0].since) ? edges[0].since : undefined,
  };
}

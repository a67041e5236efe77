// A column trace as it is drawn: each step through its job, and each place where the column may go on unseen.

/** `flows` keeps the steps from dataset to dataset, which hold the mappings. */
export function withJobsAndGaps({ nodes: traced, edges: flows, gaps, readers }, related) {
  const sidesOf = (more) => Object.keys(more).filter((side) => more[side] !== false);
  const nodes = new Map(traced.map((node) => [node.id, { ...node, more: sidesOf(node.more) }]));
  const edges = new Map();
  const isKnown = (id) => nodes.has(id) || related.has(id);

  // The first edge between two nodes stays, so a gap never hides a mapping.
  function join(from, to, edge) {
    for (const id of [from, to].filter((end) => !nodes.has(end))) {
      const asset = related.get(id);
      nodes.set(id, { ...asset, more: [], isBeyondGap: asset.type === "dataset" });
    }
    if (!edges.has(from + to)) edges.set(from + to, { current: true, ...edge, from, to });
  }

  for (const flow of flows) {
    const { from, to, current, lastRun } = flow;
    const jobs = (flow.jobs ?? []).filter(isKnown);
    if (!jobs.length) join(from, to, flow);
    for (const job of jobs) {
      join(from, job, { type: "reads", current });
      join(job, to, { type: "writes", current, lastRun: job === flow.jobs[0] ? lastRun : null });
    }
  }
  const all = [...gaps, ...readers.map(({ dataset, job }) => ({ from: dataset, job }))];
  const drawn = all.filter(({ from, job, to }) => [from, job, to].filter(Boolean).every(isKnown));
  for (const { from, job, to } of drawn) {
    const path = [from, job, to].filter(Boolean);
    path.slice(1).forEach((next, index) => join(path[index], next, { type: "gap" }));
  }
  return { nodes: [...nodes.values()], edges: [...edges.values()], flows, gaps: drawn, gapCount: gaps.length, readers, undrawnGaps: all.length - drawn.length };
}

const figure = (value) =>
  value.toLocaleString('en-US', Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

function line(name, value, unit, { ratio, target, met } = {}) {
  const verdict = target === undefined ? '' : `target ${target.padEnd(12)} ${met ? 'met' : 'MISSED'}`;
  const times = ratio === undefined ? '' : `${ratio.toFixed(2)}x`;
  return `  ${name.padEnd(30)} ${figure(value).padStart(11)} ${unit.padEnd(6)} ${times.padStart(10)}  ${verdict}`.trimEnd();
}

export function formatRow(row) {
  const peers = row.peers.map((peer) =>
    peer.unavailable
      ? `  ${peer.name.padEnd(30)} not run: ${peer.unavailable}`
      : line(peer.name, peer.value, row.unit, peer),
  );
  return [row.name, line('resheap', row.ours, row.unit, row), ...peers].join('\n');
}

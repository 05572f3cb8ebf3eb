// The values worth trying in a number that derived columns are worked out from.
// It mirrors evaluation/recourse/sweeps.py.

const sweepSize = (sweep, start) => sweep.spread || Math.abs(start) || 1;

function ticksInOne(sweep, start) {
  if (sweep.is_whole || sweepSize(sweep, start) >= 100) return 1;
  return sweepSize(sweep, start) >= 0.1 ? 100 : 10000;
}

function writtenTicks(sweep, ticks, start) {
  if (sweep.is_date) return dateText(ticks * DAY);
  return String(ticks / ticksInOne(sweep, start)).replace(".", sweep.decimal_mark);
}

function rungsOf(sweep, start, direction, count) {
  const { max_ratio } = model.recourse;
  const [scale, size] = [ticksInOne(sweep, start), sweepSize(sweep, start)];
  const reach = sweep.is_date ? max_ratio * size : Math.max(max_ratio * (Math.abs(start) || 1), 2 * size);
  const origin = direction * Math.floor(direction * start * scale);
  let length = Math.ceil(reach * scale);
  if (direction < 0 && start >= 0 && !(sweep.has_negatives || sweep.is_date)) length = Math.min(length, origin);
  const offsets = Array.from({ length: count + 1 }, (_, rung) => Math.max(rung, Math.ceil((length * rung ** 2) / count ** 2)));
  return offsets.filter((offset) => offset <= length).map((offset) => origin + direction * offset);
}

function* swept(rungs, effect, keepsRungs) {
  let [near] = rungs;
  for (const rung of rungs.slice(1)) {
    while (effect(near) !== effect(rung)) {
      const before = effect(near);
      near = nearestWhere(near, rung, (ticks) => effect(ticks) !== before);
      yield near;
    }
    if (keepsRungs && near !== rung) yield rung;
    near = rung;
  }
}

function nearestWhere(from, to, holds) {
  let [near, far] = [from, to];
  while (Math.abs(far - near) > 1) {
    const middle = Math.floor((near + far) / 2);
    if (holds(middle)) far = middle;
    else near = middle;
  }
  return far;
}

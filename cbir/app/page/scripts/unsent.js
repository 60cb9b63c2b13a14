// Marks that the server does not have yet. The browser keeps them by search, for all its tabs.

const keyOf = (search) => `marks ${search}`;

/** By the photo's id: its `grade`, any grade that it must have `only`, and a `token` of that one mark. */
export const unsentMarks = (search) => JSON.parse(localStorage.getItem(keyOf(search))) ?? {};

function keep(search, marks) {
  if (Object.keys(marks).length) localStorage.setItem(keyOf(search), JSON.stringify(marks));
  else localStorage.removeItem(keyOf(search));
}

export function addUnsent(search, ids, mark) {
  const token = Math.random();
  keep(search, { ...unsentMarks(search), ...Object.fromEntries(ids.map((id) => [id, { ...mark, token }])) });
}

/** Those of some [id, mark] pairs that no tab has sent or replaced since. */
export function stillUnsent(search, pairs) {
  const marks = unsentMarks(search);
  return pairs.filter(([id, { token }]) => marks[id]?.token === token);
}

export function dropUnsent(search, pairs) {
  const marks = unsentMarks(search);
  for (const [id] of stillUnsent(search, pairs)) delete marks[id];
  keep(search, marks);
}

// A double click, or Enter held down, is one press. The second would land on whatever the first
// brought up: it would reject a round that nobody has seen, or confirm a deletion.

export function ignoreRepeatedPresses() {
  const ignore = (isRepeat) => (event) => {
    if (!isRepeat(event) || !event.target.closest("button, a") || event.target.closest("[data-repeats]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore(({ detail }) => detail > 1), { capture: true });
  addEventListener("keydown", ignore(({ key, repeat }) => key === "Enter" && repeat), { capture: true });
}

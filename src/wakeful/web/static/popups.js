// A pop-up closes on Escape, and on a click outside it.

const unfolded = () => document.querySelectorAll("details.confirm[open]");

document.addEventListener("click", ({ target }) => {
  if (target.closest("#notice")) return;
  for (const popup of unfolded()) popup.open = popup.contains(target);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing) return;
  for (const popup of unfolded()) {
    popup.open = false;
    popup.querySelector("summary").focus();
  }
});

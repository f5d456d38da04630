// Comforts for two forms. Both work without them.

const preview = document.getElementById("preview");
if (preview) {
  const form = preview.closest("form");
  const fields = preview.dataset.fields.split(" ");
  let latest = 0;
  form.addEventListener("input", async ({ target }) => {
    if (!fields.includes(target.name)) return;
    const mine = ++latest;
    await new Promise((resume) => setTimeout(resume, 120));
    if (mine !== latest) return;
    const query = new URLSearchParams(fields.map((name) => [name, form.elements[name].value]));
    const answer = await fetch(`/schedule?${query}`);
    const html = await answer.text();
    if (mine === latest && answer.ok) preview.innerHTML = html;
  });
}

const composer = document.querySelector(".composer");
if (composer) {
  const box = composer.elements.text;
  const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);
  toEnd();
  box.addEventListener("keydown", (event) => {
    // Enter also picks a word in a Chinese input method, where Safari reports key 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    composer.requestSubmit();
  });
}

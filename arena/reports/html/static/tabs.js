// One variant at a time. The address names it: #variant-NAME, #overall, or #reveal-NAME.

function addTabs(tabs) {
  const variants = [...document.querySelectorAll(".variant")];
  const show = (chosen) =>
    variants.forEach((variant, index) => {
      variant.classList.toggle("behind", variant !== chosen);
      tabs.children[index].setAttribute("aria-pressed", variant === chosen);
    });
  const follow = () => {
    const address = location.hash.split("/")[0].replace(/^#reveal-/, "#variant-");
    const named = variants.find((variant) => addressOf(variant.dataset.address) === address);
    if (named) show(named);
  };
  for (const variant of variants) {
    tabs.appendChild(make("button", "", variant.dataset.name)).addEventListener("click", () => {
      history.replaceState(null, "", addressOf(variant.dataset.address));
      show(variant);
    });
  }
  tabs.hidden = variants.length < 2;
  tabs.parentElement.classList.toggle("tabbed", !tabs.hidden);
  show(variants[0]);
  follow();
  addEventListener("hashchange", follow);
}

document.querySelectorAll("#tabs").forEach(addTabs);

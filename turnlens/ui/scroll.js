// Scroll to a container, and on to its verdict if a narrow window has put that out of view.
(key, occasion) => {
  if (window.turnlensScrolled === key + occasion) return;
  window.turnlensScrolled = key + occasion;
  let layout;
  const settle = () => {
    const main = document.querySelector('[data-testid="stMain"]');
    const target = document.querySelector(".st-key-" + key);
    const now = target && [Math.round(target.getBoundingClientRect().top + main.scrollTop), main.scrollHeight].join();
    if (!target || now === layout) return;
    layout = now;
    target.scrollIntoView({ block: "start" });
    const verdict = target.querySelector('[class*="st-key-verdict-"]');
    if (verdict?.getBoundingClientRect().top > innerHeight - 160) {
      main.scrollBy(0, verdict.getBoundingClientRect().top - innerHeight / 2);
    }
  };
  // Charts and formulas take a moment to reach their height, so follow the layout until the user acts.
  const hold = setInterval(settle, 100);
  const release = () => clearInterval(hold);
  setTimeout(release, 4000);
  for (const name of ["wheel", "pointerdown", "keydown"]) addEventListener(name, release, { once: true });
}

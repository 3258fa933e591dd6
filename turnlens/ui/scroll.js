// Scroll to a container, and on to its verdict if a narrow window has put that out of view.
(key, occasion) => {
  if (window.turnlensScrolled === key + occasion) return;
  window.turnlensScrolled = key + occasion;
  const settle = () => {
    const target = document.querySelector(".st-key-" + key);
    target?.scrollIntoView({ block: "start" });
    const verdict = target?.querySelector('[class*="st-key-verdict-"]');
    if (verdict?.getBoundingClientRect().top > innerHeight - 160) verdict.scrollIntoView({ block: "center" });
  };
  // Charts above it take a moment to reach their height, so the position is held until the user acts.
  const hold = setInterval(settle, 100);
  const release = () => clearInterval(hold);
  setTimeout(release, 2500);
  for (const name of ["wheel", "pointerdown", "keydown"]) addEventListener(name, release, { once: true });
}

// Load these modules of Streamlit's front end, one at a time and only while the browser has nothing else to do.
async (files) => {
  if (window.turnlensPreloaded) return;
  window.turnlensPreloaded = true;
  await new Promise((resume) => setTimeout(resume, 1000)); // The open page's own modules come first.
  const frontEnd = document.querySelector("script[type=module][src]").src;
  for (const file of files) {
    await new Promise((resume) => (window.requestIdleCallback ?? setTimeout)(resume));
    await import(new URL(file, frontEnd));
  }
}

"""Can the judge be trusted?"""

from turnlens.ui import links, session, show
from turnlens.ui.audit import agreement, biases, drift, jury

SECTIONS = {"Agreement": agreement, "Biases": biases, "Jury": jury, "Drift": drift}

view = session.view()
show.heading("Judges", "Can the judge be trusted?")
SECTIONS[links.tabs("Audit", "audit", list(SECTIONS), resets=["mode", "where"])].draw(view)

"""Can the judge be trusted?"""

from turnlens.ui import audit, links, session, show

SECTIONS = {"Agreement": audit.agreement, "Biases": audit.biases, "Jury": audit.jury, "Drift": audit.drift}

view = session.view()
show.heading("Judges", "Can the judge be trusted?")
SECTIONS[links.tabs("Audit", "audit", list(SECTIONS), resets=["mode", "where"])](view)

"""The four sections of the Judges page, each with a `draw`."""

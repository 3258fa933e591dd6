"""Files in, tables out. `pipeline.load` is the way in; `formats` picks a format for each record."""

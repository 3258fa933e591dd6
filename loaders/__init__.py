"""Files in, tables out. `pipeline.load_tables` is the way in; `formats` picks a format for each record."""

"""Tables in, tables out: no Streamlit, no files, no figures. docs/method.md gives every definition."""

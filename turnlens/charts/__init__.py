"""Table in, figure out. Nothing here knows Streamlit, so the report draws the same charts as the app."""

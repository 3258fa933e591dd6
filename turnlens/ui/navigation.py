"""The script that Streamlit runs for every page."""

from pathlib import Path

import streamlit as st

from turnlens.errors import TurnlensError
from turnlens.ui import links, session, sidebar
from turnlens.ui.markup import escape

HERE = Path(__file__).parent

st.set_page_config(page_icon=str(HERE / "icon.svg"), layout="wide", initial_sidebar_state=250)
st.logo(str(HERE / "logo.svg"), icon_image=str(HERE / "icon.svg"), size="large")
st.html(HERE / "style.css")
pages = [
    st.Page(links.script(name), title=name.capitalize(), url_path=name, default=name == "overview")
    for name in links.PAGES
]
page = st.navigation(pages, position="top")
st.set_page_config(page_title=f"{page.title} · Turnlens")
if message := st.session_state.pop("toast", None):
    st.toast(message, icon=":material/check:")

try:
    try:
        st.session_state["readable"] = False
        sidebar.draw(session.start())
        st.session_state["readable"] = True
    except TurnlensError as error:
        st.error(escape(error), icon=":material/error:")
        if st.session_state.get("lost") or st.session_state.get("opened"):
            st.button("Back to the results that the app was started on", on_click=session.close)
        if page.url_path not in ("data", "published"):
            links.link("data", "Open other results")
            st.stop()
    page.run()
except TurnlensError as error:
    st.error(escape(error), icon=":material/error:")

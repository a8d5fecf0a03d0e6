title: Breast cancer papers, re-run
author: the bclit maintainers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build, dist, "**.ipynb_checkpoints", "**/.pytest_cache"]

# An address such as https://github.com/OWNER/NAME turns on the Binder and Colab buttons.
repository:
  url: ""
  branch: main

# `bclit build` runs the notebooks through papermill instead, and turns this off.
execute:
  execute_notebooks: force
  timeout: -1
  stderr_output: remove

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, amsmath]

html:
  extra_footer: For research and teaching, not for the care of patients.

sphinx:
  recursive_update: true
  extra_extensions: [sphinx.ext.autosummary, sphinx.ext.napoleon, bclit.publishing.extension]
  config:
    html_static_path: [book/_static]
    html_css_files: [bclit.css]
    html_js_files: [bclit.js]
    html_context: {default_mode: auto}
    html_theme_options:
      navbar_persistent: []
      # Each notebook links its own download, which the theme's menu cannot save from disk.
      use_download_button: false
    html_copy_source: false
    html_use_index: false
    mathjax_path: tex-svg-full.js
    autosummary_generate: false
    autodoc_typehints: none
    autodoc_default_options: {members: true, inherited-members: true}
    napoleon_google_docstring: false
    napoleon_use_ivar: true
    strip_signature_backslash: true  # Keeps the final underscore of a fitted attribute's name.
    napoleon_use_rtype: false
    toc_object_entries_show_parents: hide
    # Docstrings name other libraries' types, and the site is built without the network.
    nitpick_ignore_regex: [["py:.*", ".*"]]
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    # JupyterLab draws the interactive figures from plotly's own type; the site uses their HTML.
    suppress_warnings: [mystnb.unknown_mime_type]

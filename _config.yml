title: rankcast
author: the rankcast developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, benchmarks, lib, tests, data, book/assignments]

execute:
  # The cache keys on the notebook alone, so it would publish stale numbers after a library change.
  execute_notebooks: force
  timeout: 240
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

bibtex_bibfiles:
  - book/references.bib

# `rankcast book --repository-url` and `--site-url` override these two.
repository:
  url: "" # with a URL, each chapter has a launch button
  branch: main
html:
  baseurl: "" # with a URL, downloaded notebooks link back to the site

launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: https://mybinder.org

sphinx:
  recursive_update: true # or html_theme_options below would discard the launch buttons
  extra_extensions:
    - rankcast_book.rendering.sphinx_extension
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
  config:
    nb_custom_formats:
      .py: [rankcast_book.rendering.chapters.parse_chapter, {}]
    nb_render_markdown_format: myst
    nb_merge_streams: true
    myst_heading_anchors: 3
    html_static_path:
      - book/_static
    html_css_files: [outputs.css, book.css]
    html_js_files: [book.js]
    autodoc_typehints: description
    autodoc_typehints_description_target: documented
    napoleon_use_ivar: true
    autodoc_member_order: bysource
    default_role: literal
    html_domain_indices: false
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
      home_page_in_toc: true
    html_context:
      default_mode: auto # without it, a first visit logs an error

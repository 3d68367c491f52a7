site_name: Tradewind
site_description: Forecasts of El Niño and the Indian Ocean Dipole that say how far to trust them
strict: true
use_directory_urls: false
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: true
            docstring_style: numpy
            docstring_section_style: list
            show_source: false
            show_bases: false
            separate_signature: true
            heading_level: 3
            merge_init_into_class: true
            members_order: source
            filters: public
nav:
  - Start: index.md
  - install.md
  - tutorial.md
  - rain-tutorial.md
  - Forecast:
      - outlook.md
      - impacts.md
      - guidance.md
      - guidance-sources.md
      - annual.md
      - teleconnections.md
      - teleconnection-methods.md
      - verification.md
      - from-pycpt.md
      - operations.md
  - Bring your data:
      - data.md
      - fields.md
      - precursors.md
  - Compare models:
      - evaluation.md
      - own-model.md
      - leaderboard.md
      - models.md
      - networks.md
      - zebiak-cane-forecasts.md
  - Research:
      - zebiak-cane.md
      - perturbations.md
      - skill-sources.md
      - studies.md
  - Look up:
      - glossary.md
      - benchmarks.md
      - significance.md
      - speed.md
      - limits.md
      - compatibility.md
      - contributing.md
  - Reference:
      - Commands: reference.md
      - reference/forecasts.md
      - reference/evaluation.md
      - reference/models.md
      - reference/protocol.md
      - reference/data.md
      - reference/prepare.md
      - reference/precursors.md
      - reference/zebiak-cane.md
      - reference/timeline.md
